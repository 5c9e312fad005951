import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../pipeline/config.ts";
import { checkCampaign } from "../../pipeline/run/inputs.ts";
import { coevo, openBuffer, ROOT, scratch } from "../buffer/setup.ts";
import { tinyModel } from "../support/tiny-model.ts";

test("init, run and status on a real small model; a resumed run equals an unbroken one", async () => {
  const root = scratch();
  expect((await coevo(["init", root])).code).toBe(0);
  expect(await coevo(["init", root])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("already exists"),
  });
  const settings = [`policy.model="${tinyModel()}"`, "rollout.maxTokens=12", "collect.samples=2"];
  const run = (dir, ...flags) =>
    coevo([
      "run",
      join(root, "coevo.yaml"),
      "--dir",
      join(root, dir),
      ...settings.flatMap((setting) => ["--set", setting]),
      ...flags,
    ]);

  const [whole, first] = await Promise.all([run("whole", "--cycles", "2"), run("resumed", "--cycles", "1")]);
  expect(whole).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/test success.*shipped constrain-answer.*Next:/s),
  });
  expect(first.stderr).toMatch(/cycle 1: train/);
  const resumed = JSON.parse((await run("resumed", "--cycles", "2", "--json")).stdout);
  const [a, b] = await Promise.all(
    ["whole", "resumed"].map(async (dir) => (await openBuffer(join(root, dir))).read("true")),
  );
  expect(a).toEqual(b);
  expect(readdirSync(join(root, "whole/models", resumed[2].modelVersion))).toEqual([
    "adapter_config.json",
    "adapter_model.safetensors",
    "optimizer.safetensors",
  ]);
  expect((await coevo(["status", "--dir", join(root, "whole")])).stdout).toMatch(/^finished: 2 of 2 cycles/);
  expect(await run("whole", "--set", "train.rnak=2")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("rnak"),
  });
});

test("the demo's config loads", async () => {
  const { sizes } = await checkCampaign(await loadConfig(join(ROOT, "configs/demo.yaml")), scratch());
  expect(sizes.test).toBeGreaterThanOrEqual(100);
});
