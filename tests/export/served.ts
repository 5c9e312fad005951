/** A served model that trains, and a campaign on it. */
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { openBuffer, scratch } from "../buffer/setup.ts";
import { campaignOn, colourRows } from "../support/scripted.ts";

/**
 * Answers as vLLM or SGLang does, and says in each train reply which weights made it. Adapters are right
 * on the other splits; the base model is not. With `deaf`, it accepts an adapter and does not load it.
 */
export async function startServer(kind, { deaf = false } = {}) {
  const state = { models: ["base"], loads: [] };
  const prefix = kind === "vllm" ? "/v1" : "";
  function reply(url, body) {
    if (url === "/v1/models") return { data: state.models.map((id) => ({ id, owned_by: kind })) };
    if (url === `${prefix}/load_lora_adapter`) {
      state.loads.push(body);
      if (state.models.includes(body.lora_name)) return;
      if (!deaf) state.models.push(body.lora_name);
      return { success: true };
    }
    if (url === `${prefix}/unload_lora_adapter` || url === "/replace") {
      state.models = body.lora_name ? state.models.filter((id) => id !== body.lora_name) : [body.name];
      return { success: true };
    }
    // SGLang answers any model name with the base weights.
    const weights = kind === "sglang" ? (body.lora_path ?? "base") : body.model;
    if (url !== "/v1/chat/completions" || !state.models.includes(weights)) return;
    const prompt = body.messages.at(-1).content;
    const right = prompt.startsWith("train") ? body.seed % 2 === 0 : weights !== "base";
    const message = { content: right ? prompt.split(" ").at(-1) : weights };
    const ids = { prompt_token_ids: [1, 2], token_ids: [3], response_token_ids: [3] };
    const choice = { ...ids, message, finish_reason: "stop", logprobs: { content: [{ logprob: -1 }] } };
    return { ...ids, choices: [choice], usage: { prompt_tokens: 2, completion_tokens: 1 } };
  }
  const server = createServer(async (request, response) => {
    const answer = reply(request.url, JSON.parse((await text(request)) || "{}"));
    response
      .writeHead(answer ? 200 : 400, { "content-type": "application/json" })
      .end(JSON.stringify(answer ?? { error: { message: "no" } }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close());
  return { state, url: `http://127.0.0.1:${server.address().port}` };
}

export function campaignAt(url, command = {}, settings = {}) {
  const root = scratch();
  const run = [
    process.execPath,
    join(import.meta.dirname, "trainer.mjs"),
    join(root, "log"),
    join(root, "fault"),
  ];
  const campaign = campaignOn(colourRows(8), {
    mode: "model-only",
    policy: { provider: "openai", baseUrl: `${url}/v1`, model: "base", tools: "text" },
    train: { command: { run, ...command } },
    gate: { repeats: 1 },
    ...settings,
  });
  const batches = () =>
    readFileSync(join(root, "log"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  return { ...campaign, root, batches };
}

/** The episodes whose reply names other weights than the version that they are tagged with. */
export async function mistagged(dir) {
  const named = await (await openBuffer(dir)).query(
    "SELECT text, model_version FROM turns WHERE text NOT IN ('red', 'green', 'blue')",
  );
  expect(new Set(named.map(({ text }) => text)).size).toBeGreaterThan(1);
  return named.filter(({ text, model_version }) => text !== model_version);
}
