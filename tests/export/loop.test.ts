import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCampaign } from "../../pipeline/campaign.ts";
import { evaluate } from "../../pipeline/evaluate.ts";
import { hold } from "../../pipeline/run/state.ts";
import { coevo, column, openBuffer, scratch, write } from "../buffer/setup.ts";
import { campaignAt, mistagged, startServer } from "./served.ts";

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
  const other = await hold(dir, "run");
  await expect(runCampaign(config, { dir })).rejects.toThrow(/is running the campaign/);
  await other.release();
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
