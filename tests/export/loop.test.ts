import { once } from "node:events";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { runCampaign } from "../../pipeline/campaign.ts";
import { evaluate } from "../../pipeline/evaluate.ts";
import { coevo, column, openBuffer, scratch, write } from "../buffer/setup.ts";
import { campaignOn, colourRows } from "../support/scripted.ts";

/**
 * Answers as vLLM or SGLang does, and says in each train reply which weights made it. Adapters are right
 * on the other splits; the base model is not. With `deaf`, it accepts an adapter and does not load it.
 */
async function startServer(kind, { deaf = false } = {}) {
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

function campaignAt(url, command = {}, settings = {}) {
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
async function mistagged(dir) {
  const named = await (await openBuffer(dir)).query(
    "SELECT text, model_version FROM turns WHERE text NOT IN ('red', 'green', 'blue')",
  );
  expect(new Set(named.map(({ text }) => text)).size).toBeGreaterThan(1);
  return named.filter(({ text, model_version }) => text !== model_version);
}

test.each(["vllm", "sglang"])(
  "%s loads each checkpoint under a new name, and serves what the episodes are tagged with",
  async (kind) => {
    const { state, url } = await startServer(kind);
    const { config, dir, batches } = campaignAt(url, {}, { cycles: 5 });
    const cycles = await runCampaign(config, { dir });
    const versions = cycles.slice(1).map(({ modelVersion }) => modelVersion);
    expect(state.loads).toEqual(
      versions.map((version) => ({ lora_name: version, lora_path: join(dir, "models", version) })),
    );
    expect(state.models).toEqual(["base", ...versions.slice(-3)]);
    expect(batches().map(({ parent }) => parent)).toEqual([
      "",
      ...state.loads.slice(0, -1).map(({ lora_path }) => lora_path),
    ]);
    expect(cycles.map(({ testSuccess }) => testSuccess)).toEqual([0, 1, 1, 1, 1, 1]);
    expect(await mistagged(dir)).toEqual([]);
  },
);

test("a reload command may replace the one model that a server holds", async () => {
  const { state, url } = await startServer("vllm");
  const script = `await fetch("${url}/replace", { method: "POST", body: JSON.stringify({ name: process.env.COEVO_NAME }) })`;
  const { config, dir } = campaignAt(url, {
    reload: [process.execPath, "--input-type=module", "-e", script],
  });
  await runCampaign({ ...config, cycles: 1 }, { dir });
  expect((await runCampaign(config, { dir })).map(({ testSuccess }) => testSuccess)).toEqual([0, 1, 1]);
  expect(await evaluate(config, { dir })).toMatchObject({
    success: 1,
    modelVersion: expect.stringMatching(/^m-/),
  });
  const served = [...state.models];
  write(dir, "run.lock", String(process.ppid));
  await expect(runCampaign(config, { dir })).rejects.toThrow(/is running the campaign/);
  expect(state.models).toEqual(served);
  expect(await mistagged(dir)).toEqual([]);
});

test("a server that does not take the new weights stops the run before an episode is tagged with them", async () => {
  const { config, dir } = campaignAt((await startServer("sglang", { deaf: true })).url);
  await expect(runCampaign(config, { dir })).rejects.toThrow(/does not list the model m-/);
  expect(await column(await openBuffer(dir), "SELECT DISTINCT model_version FROM trajectories")).toEqual([
    "base",
  ]);
});

test("a trainer that crashes, hangs, or returns NaN or nothing leaves the model serving and the cycle resumable", async () => {
  const { state, url } = await startServer("vllm");
  const { config, dir, root } = campaignAt(url, {}, { cycles: 1 });
  const faults = {
    crash: /code 1:.*out of memory/s,
    hang: /more than 2 s:\nwarming up/,
    nan: /w in its adapter_model.safetensors is NaN/,
    nothing: /wrote no adapter_model/,
  };
  for (const [fault, message] of Object.entries(faults)) {
    write(root, "fault", fault);
    const command = { ...config.train.command, timeout: fault === "hang" ? 2 : 60 };
    await expect(runCampaign({ ...config, train: { ...config.train, command } }, { dir })).rejects.toThrow(
      message,
    );
  }
  expect(state.models).toEqual(["base"]);
  rmSync(join(root, "fault"));
  const [, { modelVersion }] = await runCampaign(config, { dir });
  expect(readdirSync(join(dir, "models"))).toEqual([modelVersion]);
});

test("coevo train adds one update, and collects nothing", async () => {
  const { config, dir } = campaignAt((await startServer("vllm")).url, {}, { cycles: 1 });
  const [, first] = await runCampaign(config, { dir });
  const record = JSON.parse((await coevo(["train", "--dir", dir, "--json"])).stdout);
  expect(record).toMatchObject({ cycle: 2, trainReward: null, testSuccess: 1 });
  expect(record.modelVersion).not.toBe(first.modelVersion);
  expect(
    await column(await openBuffer(dir), "SELECT DISTINCT cycle FROM trajectories WHERE split = 'train'"),
  ).toEqual([1]);
  expect(await coevo(["train", "--dir", scratch()])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("names no model to train"),
  });
});
