import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { ROOT, scratch, write } from "../buffer/setup.ts";
import { campaignAt, startServer } from "../export/served.ts";
import { tinyModel } from "../support/tiny-model.ts";

/** The model runtime's packages that Node, or a process that it starts, has loaded. */
async function runtimeOf(...args) {
  const LOADED = join(scratch(), "loaded");
  const NODE_OPTIONS = `--require ${JSON.stringify(join(import.meta.dirname, "loaded.cjs"))}`;
  await execa(process.execPath, ["--import", "tsx", ...args], { cwd: ROOT, env: { LOADED, NODE_OPTIONS } });
  return readFileSync(LOADED, "utf8").match(/.*(onnxruntime|tensorflow).*/g) ?? [];
}

const program = (code) => ["--input-type=module", "-e", `import * as coevo from "./index.ts"; ${code}`];

/** It evolves the harness, and trains the served model with a command. */
async function servedCampaign() {
  const { config, dir, root } = campaignAt(
    (await startServer("vllm")).url,
    {},
    { mode: "co-evolve", cycles: 1 },
  );
  return { path: write(root, "coevo.yaml", JSON.stringify(config)), dir, root };
}

test("no command loads the model runtime for a campaign on an endpoint", async () => {
  const { path, dir, root } = await servedCampaign();
  for (const args of [
    ["run", path, "--dir", dir],
    ["eval", path],
    ["status", "--dir", dir],
    ["export", "--format", "parquet", "--out", join(root, "batch.parquet"), "--dir", dir],
    ["report", dir, "--out", join(root, "report.html")],
  ])
    expect(await runtimeOf("pipeline/cli/main.ts", ...args), args[0]).toEqual([]);
});

test("nor does the library", async () => {
  const code = `const { path, dir, root } = ${JSON.stringify(await servedCampaign())};
    const config = await coevo.loadConfig(path);
    await coevo.loadModel(config.policy);
    await coevo.dryRun(config, dir);
    await coevo.runCampaign(config, { dir });
    await coevo.campaignStatus(dir);
    await coevo.exportBatch(dir, { format: "parquet", out: root + "/batch.parquet" });
    await coevo.writeReport([dir], { out: root + "/report.html" });`;
  expect(await runtimeOf(...program(code))).toEqual([]);
});

test("the embedded model does load it, and that is seen", async () => {
  const code = `await coevo.loadModel({ provider: "embedded", model: ${JSON.stringify(tinyModel())} })`;
  expect(await runtimeOf(...program(code))).toEqual(
    expect.arrayContaining(["onnxruntime-node", "@tensorflow/tfjs-core"]),
  );
});
