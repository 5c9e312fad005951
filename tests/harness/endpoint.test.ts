import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { Conversation } from "../../harness/command/conversation.ts";
import { openEndpoint } from "../../harness/command/endpoint.ts";
import { harnessOf } from "../../harness/harness.ts";
import { Run } from "../../harness/run.ts";
import { ContextOverflow } from "../../models/model.ts";
import { scriptedModel } from "../support/scripted.ts";

async function serve(replies, { files = {}, ...settings } = {}) {
  const left = [...replies];
  const model = scriptedModel(() => left.shift());
  const session = { tools: [], call: () => ({ text: "" }), verify: () => ({ reward: 0, success: false }) };
  const task = { id: "t", prompt: "Hi", split: "train" };
  const harness = harnessOf({ "system.md": "", ...files });
  const limits = { seed: 0, temperature: 0.7, maxTokens: 32, maxTurns: 20 };
  const run = new Run({ harness, model, task, ...limits, ...settings }, session, [], []);
  const endpoint = await openEndpoint(new Conversation(run, task.prompt));
  onTestFinished(endpoint.close);
  const client = new OpenAI({ baseURL: endpoint.url, apiKey: endpoint.token });
  const chat = (fields = {}, options = {}) =>
    client.chat.completions.create({ ...HELLO, ...fields }, options);
  return { client, chat, endpoint, turns: run.turns, requests: model.requests };
}

const HELLO = { model: "gpt-4o", messages: [{ role: "user", content: "Hi" }] };
const PRICE = {
  name: "price",
  description: "of a fruit",
  parameters: { type: "object", properties: { fruit: { type: "string" } } },
};
const TOOLS = [{ type: "function", function: PRICE }];

test("a call is a turn with its token ids, sampled with the campaign's settings", async () => {
  const { client, chat, turns, requests } = await serve(["Hello. END more", "{}", "x"]);
  const parts = [{ type: "text", text: "Be brief." }];
  const messages = [{ role: "developer", content: parts }, ...HELLO.messages];
  const reply = await chat({ messages, temperature: 0, top_p: 0.1, max_tokens: 20, stop: " END" });
  expect(reply.choices[0]).toMatchObject({ message: { content: "Hello." }, finish_reason: "stop" });
  expect(reply.usage).toEqual({ prompt_tokens: 12, completion_tokens: 16, total_tokens: 28 });
  expect(turns[0].messages[0]).toEqual({ role: "system", content: "Be brief." });
  expect(String.fromCharCode(...turns[0].completionIds)).toBe("Hello. END more$");
  expect(turns[0].sampled).toBe(true);

  const schema = { type: "object", properties: { zebra: {} } };
  const json_schema = { name: "a", strict: true, schema };
  await chat({ max_completion_tokens: 9999, response_format: { type: "json_schema", json_schema } });
  expect(requests).toMatchObject([
    { temperature: 0.7, maxTokens: 20 },
    { maxTokens: 32, schema },
  ]);
  expect(turns[1].messages[0].content).toContain("zebra");
  expect((await client.models.list()).data.map(({ id }) => id)).toEqual(["policy"]);
});

test.each([false, true])(
  "the SDK's tool loop works on a model without tools (stream: %s)",
  async (stream) => {
    const written = "Let me look.\nprice( 'pear' )\nmadeUp(1)";
    const { client, turns } = await serve([written, "It costs 2."]);
    const price = { ...PRICE, parse: JSON.parse, function: ({ fruit }) => `${fruit}: 2` };
    const runner = client.chat.completions.runTools({
      ...HELLO,
      tools: [{ type: "function", function: price }],
      ...(stream && { stream, stream_options: { include_usage: true } }),
    });
    expect(await runner.finalContent()).toBe("It costs 2.");
    expect((await runner.totalUsage()).completion_tokens).toBe(written.length + 13);
    expect(runner.messages[1].content).toBe("Let me look.\nmadeUp(1)");
    expect(turns[0].toolCalls).toMatchObject([{ name: "price", result: "pear: 2" }]);
    // The reply goes back as it was sampled, so that the two turns are one row in training.
    expect(turns[1].messages.slice(2).map(({ content }) => content)).toEqual([written, "pear: 2"]);
  },
);

test("a model with native tools is given them, and a forced call is a constraint", async () => {
  const calls = [{ id: "abc", name: "price", arguments: '{"fruit":"fig"}' }];
  const { generate, requests } = scriptedModel(() => "");
  const model = { nativeTools: true, generate: async (request) => ({ ...(await generate(request)), calls }) };
  const { chat } = await serve([], { model });
  const [{ message, finish_reason }] = (await chat({ tools: TOOLS })).choices;
  expect([message.content, message.tool_calls[0].id, finish_reason]).toEqual([null, "abc", "tool_calls"]);
  const messages = [...HELLO.messages, message, { role: "tool", tool_call_id: "abc", content: "4" }];
  await chat({ tools: TOOLS, messages });
  await chat({ tools: TOOLS, tool_choice: { type: "function", function: { name: "price" } } });
  await chat({ tools: TOOLS, tool_choice: "none" });
  expect(requests[1].tools).toEqual([PRICE]);
  expect(requests[1].messages.slice(1)).toMatchObject([{ toolCalls: calls }, { toolCallId: "abc" }]);
  expect(requests[2].constraint.prefixes).toEqual(["price("]);
  expect([requests[3].tools, requests[3].messages]).toEqual([undefined, HELLO.messages]);
});

test("the Responses API carries a tool loop, whole and streamed", async () => {
  const { client, turns } = await serve(['So.\nprice("fig")', "It costs 4.", "Again.", "Again."]);
  const body = { model: "m", instructions: "Shop.", tools: [{ type: "function", ...PRICE }] };
  const { id, output } = await client.responses.stream({ ...body, input: "Hi" }).finalResponse();
  expect(output).toMatchObject([{ type: "message" }, { name: "price", arguments: '{"fruit":"fig"}' }]);
  const result = { type: "function_call_output", call_id: output[1].call_id, output: "4" };
  const reply = await client.responses.create({ ...body, input: [...HELLO.messages, ...output, result] });
  expect([reply.output_text, reply.usage.output_tokens]).toEqual(["It costs 4.", 12]);
  expect(turns[1].messages.slice(1).map(({ content }) => content)).toEqual(["Hi", 'So.\nprice("fig")', "4"]);
  const named = output.map((item) => ({ type: "item_reference", id: item.id }));
  await client.responses.create({ ...body, input: [...HELLO.messages, ...named, result] });
  await client.responses.create({ ...body, previous_response_id: id, input: [result] });
  expect([turns[2].messages, turns[3].messages]).toEqual([turns[1].messages, turns[1].messages]);
  await expect(client.responses.create({ input: "Hi", previous_response_id: "r" })).rejects.toThrow(
    "no response",
  );
});

test("what is not supported is refused by name, and costs no turn", async () => {
  const { client, chat, endpoint, turns } = await serve([]);
  const image = [{ role: "user", content: [{ type: "image_url", image_url: { url: "data:," } }] }];
  const huge = [{ role: "user", content: "x".repeat(33 * 2 ** 20) }];
  for (const [request, status, cause] of [
    [() => chat({ n: 2 }), 400, "n: only 1"],
    [() => chat({ logprobs: true }), 400, "logprobs"],
    [() => chat({ messages: image }), 400, "not images"],
    [() => chat({ messages: [] }), 400, "messages"],
    [() => chat({ tool_choice: "required" }), 400, "tool_choice"],
    [() => chat({ messages: huge }), 413, "32 MiB"],
    [() => chat({}, { body: Buffer.from("{") }), 400, "JSON"],
    [() => client.responses.create({ input: "Hi", conversation: "r" }), 400, "whole conversation"],
    [() => client.responses.create({ input: "Hi", tools: [{ type: "web_search" }] }), 400, "function tools"],
    [() => client.embeddings.create({ model: "m", input: "a" }), 404, "/v1/embeddings"],
    [() => new OpenAI({ baseURL: endpoint.url, apiKey: "other" }).models.list(), 401, "OPENAI_API_KEY"],
  ]) {
    await expect(request()).rejects.toMatchObject({ status, message: expect.stringContaining(cause) });
  }
  expect(turns).toEqual([]);
});

test("an overflow has the code by which SDKs know it", async () => {
  const { chat } = await serve([], {
    model: { generate: () => Promise.reject(new ContextOverflow("Long.")) },
  });
  await expect(chat()).rejects.toMatchObject({ status: 400, code: "context_length_exceeded" });
});

test("calls that come together each have a turn and a seed", async () => {
  const { chat, requests } = await serve([..."abcdef"]);
  const replies = await Promise.all(Array.from({ length: 6 }, () => chat()));
  expect(replies.map(({ choices }) => choices[0].message.content).sort()).toEqual([..."abcdef"]);
  expect(new Set(requests.map(({ seed }) => seed)).size).toBe(6);
});

test("a client that loses its connection and retries makes one turn", async () => {
  const { endpoint, turns } = await serve(["first", "second"]);
  let tries = 0;
  async function lossy(url, init) {
    const response = await fetch(url, init);
    return tries++ > 0 ? response : new Response("", { status: 502, headers: { "retry-after-ms": "1" } });
  }
  const client = new OpenAI({ baseURL: endpoint.url, apiKey: endpoint.token, fetch: lossy });
  expect((await client.chat.completions.create(HELLO)).choices[0].message.content).toBe("first");
  expect([tries, turns.length]).toEqual([2, 1]);
});

test("processors that act at the endpoint do", async () => {
  const files = { "processors/repair-calls.yaml": "", "processors/constrain-answer.yaml": "choices: [a, b]" };
  const { chat, requests } = await serve(["a", 'I would use Price("fig") here'], { files });
  await chat();
  expect(requests[0].constraint.choices).toEqual(["a", "b"]);
  const [call] = (await chat({ tools: TOOLS })).choices[0].message.tool_calls;
  expect(call.function).toEqual({ name: "price", arguments: '{"fruit":"fig"}' });
});
