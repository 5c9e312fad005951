import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execaNode } from "execa";
import { expect, test } from "vitest";
import lock from "../../package-lock.json" with { type: "json" };
import { ROOT, scratch, write } from "../buffer/setup.ts";

// In the checkout our own install script runs last, and npm 10 ignores allowScripts. Every npm goes by this mark.
test("the lockfile has no hasInstallScript for onnxruntime-node: delete it after an upgrade", () => {
  expect(lock.packages["node_modules/onnxruntime-node"]).not.toHaveProperty("hasInstallScript");
});

test.each([
  ["is skipped", {}, {}, "skip"],
  ["is left to a project that uses the runtime itself", { "onnxruntime-node": "1" }, {}, "undefined"],
  ["can be asked for", {}, { npm_config_onnxruntime_node_install: "cuda12" }, "cuda12"],
])("the CUDA download %s", async (_, dependencies, settings, expected) => {
  const dir = scratch();
  const ours = "models/onnx/skip-cuda.js";
  const cwd = join(dir, "node_modules/onnxruntime-node");
  write(dir, "package.json", JSON.stringify({ type: "module", dependencies }));
  write(cwd, "package.json", "{}");
  write(cwd, "script/install.js", "console.log(String(process.env.npm_config_onnxruntime_node_install))");
  const options = { extendEnv: false, env: { npm_config_local_prefix: dir, ...settings }, nodeOptions: [] };
  await execaNode(write(dir, ours, readFileSync(join(ROOT, ours))), options);
  expect((await execaNode("script/install", { ...options, cwd })).stdout).toBe(expected);
});
