import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { harnessOf } from "../../harness/harness.ts";
import { harnessSet } from "../../harness/variants.ts";
import { ContextOverflow, InputError, loadModel, runAgent, tool, toolbox } from "../../index.ts";
import { regexOf } from "../../models/http/servers.ts";
import { ask, tinyModel } from "../support/tiny-model.ts";
import { type Body, idsOf, KEY, type Kind, send, serve } from "./server.ts";

const tools = toolbox([
  tool("add", "adds", z.object({ a: z.number(), b: z.number() }), ({ a, b }) => ({ text: `${a + b}` })),
]);
const harnessWith = (files = {}) => harnessSet([harnessOf({ "system.md": "Help.", ...files })]);
const isFirst = ({ messages }: Body): boolean => !messages.some(({ role }) => role === "assistant");

test.each<Kind>(["vllm", "sglang", "llamacpp"])("%s gives the ids that it saw and sampled", async (kind) => {
  const { endpoint, requests } = await serve(() => "hi", kind);
  const model = await loadModel(endpoint);
  const reply = await model.generate(ask("Greet."));
  expect(model.tokenizer).toBe("tiny");
  expect([...(reply.promptIds ?? [])]).toEqual(idsOf(JSON.stringify([requests[0].messages, undefined])));
  expect([...(reply.completionIds ?? [])]).toEqual([104, 105, 2]);
  expect([...(reply.logprobs ?? [])]).toEqual([-0.5, -0.5, -0.5]);
  expect(requests[0]).toMatchObject(
    kind === "llamacpp" ? { samplers: ["temperature"] } : { top_k: -1, top_p: 1, min_p: 0 },
  );

  // Log-probs of another distribution than the sampled one would give a wrong ratio.
  const cooler = await model.generate(ask("Greet.", { temperature: 0.6 }));
  expect(cooler.logprobs === null).toBe(kind === "vllm");
  const held = await model.generate(ask("Greet.", { constraint: { choices: ['a"b'], prefixes: ["f("] } }));
  expect(held).toMatchObject({ logprobs: null, completionIds: reply.completionIds });
  const regex = '(a"b|f\\((.|\\n)*)';
  const fields = {
    vllm: { structured_outputs: { regex } },
    sglang: { regex },
    llamacpp: { grammar: 'root ::= "a\\u0022b" | "f(" .*' },
  };
  expect(requests[2]).toMatchObject(fields[kind]);
});

test("ids that are not all there are not kept", async () => {
  const model = await loadModel((await serve(() => "né", "llamacpp")).endpoint);
  expect(await model.generate(ask("Greet."))).toMatchObject({
    text: "né",
    completionIds: null,
    logprobs: null,
  });
});

test("a constraint's regex takes its choices, whatever they hold, and nothing else", () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab.*|\\()[]$^\n"), minLength: 1 });
  const property = fc.property(fc.array(text, { minLength: 1 }), text, (choices, other) => {
    const regex = new RegExp(`^${regexOf({ choices, prefixes: [] })}$`);
    expect(choices.every((choice) => regex.test(choice))).toBe(true);
    expect(regex.test(other)).toBe(choices.includes(other));
  });
  fc.assert(property, { seed: 1 });
});

test("native calls go round, in the form of each API", async () => {
  const script = (body: Body) =>
    isFirst(body)
      ? {
          calls: [
            ["add", { a: 1, b: 2 }],
            ["add", { a: 3, b: 4 }],
          ],
        }
      : "3 and 7";
  const sent = [];
  for (const kind of ["openai", "anthropic"] as const) {
    const { endpoint, requests } = await serve(script, kind);
    const { answer, turns } = await runAgent({
      harness: harnessWith(),
      model: await loadModel(endpoint),
      prompt: "Add.",
      tools,
    });
    expect(answer).toBe("3 and 7");
    expect(turns[0]).toMatchObject({
      promptIds: null,
      promptTokens: JSON.stringify([requests[0].messages, requests[0].tools]).length,
    });
    sent.push({ body: requests[1], ids: turns[0].toolCalls.map(({ id }) => id) });
  }
  const [openai, anthropic] = sent;
  expect(openai.body.messages).toMatchObject([
    { role: "system", content: "Help." },
    { role: "user" },
    { role: "assistant", tool_calls: openai.ids.map((id) => ({ id, function: { name: "add" } })) },
    { role: "tool", tool_call_id: openai.ids[0], content: "3" },
    { role: "tool", tool_call_id: openai.ids[1], content: "7" },
  ]);
  expect(anthropic.body).toMatchObject({
    system: "Help.",
    tools: [{ name: "add", input_schema: { type: "object" } }],
  });
  expect(anthropic.body.messages.slice(1)).toMatchObject([
    { role: "assistant", content: [{ type: "tool_use", input: { a: 1, b: 2 } }, { type: "tool_use" }] },
    { role: "user", content: anthropic.ids.map((id) => ({ type: "tool_result", tool_use_id: id })) },
  ]);
  expect(anthropic.body).not.toHaveProperty("temperature");
});

test("a server that refuses tools gets the text protocol, unless native ones were asked for", async () => {
  const probes = (body: Body) =>
    body.tools ? send(400, { message: '"auto" tool choice requires a parser' }) : "OK";
  const { endpoint, requests } = await serve(
    (body) => (isFirst(body) ? "add(a=1, b=2)" : body.messages[3].content),
    "vllm",
    probes,
  );
  expect(
    (await runAgent({ harness: harnessWith(), model: await loadModel(endpoint), prompt: "Add.", tools }))
      .answer,
  ).toBe("3");
  expect(requests[0].messages[0].content).toContain("add(a, b): adds");
  await expect(loadModel({ ...endpoint, tools: "native" })).rejects.toThrow(/requires a parser.*tools: text/);
});

test("where a constraint cannot be enforced, the model is told of it and the turn records none", async () => {
  const { endpoint } = await serve(() => "red");
  const harness = harnessWith({ "processors/constrain-answer.yaml": "choices: [red, blue]" });
  const { turns } = await runAgent({ harness, model: await loadModel(endpoint), prompt: "Pick." });
  expect(turns[0].constraint).toBeNull();
  expect(turns[0].messages[1].content).toMatch(/exactly one of these.*\nred\nblue$/);
});

test.each<Kind>(["openai", "anthropic"])("on %s, a reply that is cut off says so", async (kind) => {
  const model = await loadModel((await serve(() => ({ text: "The ans", cutOff: true }), kind)).endpoint);
  expect((await runAgent({ harness: harnessWith(), model, prompt: "Go." })).status).toBe("truncated");
});

test.each<[Kind, object]>([
  ["openai", { error: { message: "Your input is too long.", code: "context_length_exceeded" } }],
  ["vllm", { error: { message: "This model's maximum context length is 2048 tokens." } }],
  [
    "sglang",
    {
      object: "error",
      message: "The input (9 tokens) is longer than the model's context length (8 tokens).",
    },
  ],
  [
    "llamacpp",
    {
      error: {
        message: "request (9 tokens) exceeds the available context size",
        type: "exceed_context_size_error",
      },
    },
  ],
  [
    "anthropic",
    {
      type: "error",
      error: { type: "invalid_request_error", message: "prompt is too long: 9 tokens > 8 maximum" },
    },
  ],
])("an overflow on %s is told from other errors, and not retried", async (kind, body) => {
  const { endpoint, requests } = await serve(() => send(400, body), kind);
  await expect((await loadModel(endpoint)).generate(ask("Long."))).rejects.toThrow(ContextOverflow);
  expect(requests).toHaveLength(1);
});

test("a schema is sent where it is taken, and left out where it is not", async () => {
  const schema = {
    type: "object",
    properties: { a: { type: "string" } },
    required: ["a"],
    additionalProperties: false,
  };
  const claude = await serve(() => "{}", "anthropic");
  await (await loadModel({ ...claude.endpoint, body: { output_config: { effort: "low" } } })).generate(
    ask("Go.", { schema }),
  );
  expect(claude.requests[0].output_config).toEqual({
    effort: "low",
    format: { type: "json_schema", schema },
  });

  const script = (body: Body) =>
    body.response_format ? send(400, { error: { message: "unknown field" } }) : "{}";
  const { endpoint, requests } = await serve(script, "openai", script);
  const model = await loadModel({ ...endpoint, body: { seed: null } });
  for (const prompt of ["One.", "Two."])
    expect((await model.generate(ask(prompt, { schema }))).text).toBe("{}");
  expect(requests.map((body) => [Boolean(body.response_format), "seed" in body])).toEqual([
    [true, false],
    [false, false],
    [false, false],
  ]);
});

test.each<Kind>(["openai", "llamacpp", "anthropic"])(
  "on %s, a bad key or model name fails on connecting",
  async (kind) => {
    const { endpoint } = await serve(() => "", kind);
    await expect(loadModel({ ...endpoint, model: "tinny" })).rejects.toThrow(/tinny.*Check model/s);
    await expect(loadModel({ ...endpoint, apiKeyEnv: "NOT_SET" })).rejects.toThrow(
      /NOT_SET, for the key, is not set/,
    );
    vi.stubEnv("TEST_KEY", "sk-wrong-0123456789");
    const error = await loadModel(endpoint).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(/provided: \[redacted\].*Check the key in TEST_KEY/s);
  },
);

test.each<Kind>(["openai", "anthropic"])(
  "%s's own key goes to no other address, nor through a redirect",
  async (kind) => {
    const { endpoint, headers } = await serve(() => "", kind);
    for (const name of ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]) vi.stubEnv(name, KEY);
    await expect(loadModel({ ...endpoint, apiKeyEnv: undefined })).rejects.toThrow(/apiKeyEnv/);
    expect(JSON.stringify(headers)).not.toContain(KEY);

    const elsewhere = await serve(() => "", kind);
    const moved = await serve(
      () => "",
      kind,
      () => send(307, {}, { location: elsewhere.endpoint.baseUrl }),
    );
    await expect(loadModel(moved.endpoint)).rejects.toThrow(/307/);
    expect(elsewhere.headers).toEqual([]);
  },
);

test("a program loads the embedded model by the same call", async () => {
  const model = await loadModel({ provider: "embedded", model: tinyModel() });
  const harness = harnessWith({ "processors/constrain-answer.yaml": "choices: [red]" });
  expect((await runAgent({ harness, model, prompt: "Pick." })).answer).toBe("red");
});
