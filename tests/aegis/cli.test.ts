import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  approveHarness,
  campaignStatus,
  checkCampaign,
  diffHarness,
  evaluate,
  exportHarness,
  findHarness,
  loadConfig,
  loadModel,
  readHarnessSet,
  rollBackHarness,
  runAgent,
} from "../../index.ts";
import { coevo, ROOT, scratch, write } from "../buffer/setup.ts";
import { CODE, edit, world } from "./world.ts";

test("a risky edit waits for a person, ships when approved, and can be rolled back", async () => {
  const { run, log, dir, meta } = await world(
    { evolver: () => CODE },
    { cycles: 2, evolve: { maxRisk: "medium" } },
  );
  expect((await run()).map(({ testSuccess }) => testSuccess)).toEqual([0, 0]);
  const [{ id, serves, parentVersion }] = await log();
  expect(await campaignStatus(dir)).toMatchObject({ state: "waiting", waiting: id });
  const paid = meta.requests.length;
  expect(await run()).toHaveLength(2);
  await expect(rollBackHarness(dir, id)).rejects.toThrow(/never served/);
  expect(await diffHarness(dir, id)).toMatch(/^--- \/dev\/null\n\+\+\+ b\/processors\/digits.ts\n/);

  expect(await coevo(["harness", "approve", id, "--dir", dir])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(serves),
  });
  await expect(approveHarness(dir, id)).rejects.toThrow(/not waiting/);
  expect((await run())[2]).toMatchObject({
    harnessVersion: serves,
    testSuccess: 1,
    harnessNote: expect.stringMatching(/^approved digits/),
  });
  expect(await log()).toMatchObject([{ shipped: true, approval: "approved", verdict: "effective" }]);
  expect(meta.requests).toHaveLength(paid);

  expect(await rollBackHarness(dir)).toBe(parentVersion);
  expect((await findHarness(dir)).version).toBe(parentVersion);
  expect((await run("cycles=3"))[3]).toMatchObject({ harnessVersion: parentVersion, testSuccess: 0 });
  await approveHarness(dir, (await campaignStatus(dir)).waiting, { refuse: true });
  expect((await log())[1]).toMatchObject({ shipped: false, approval: "refused" });
  expect((await findHarness(dir)).version).toBe(parentVersion);
});

test("the export is the winner: it reproduces its score, runs in a program, and loses the score without its edit", async () => {
  const reply = edit("memory", { "memory/digits.md": "Use plain digits. \u001b[2J" });
  const { run, dir, root, path, policy } = await world({ evolver: () => reply });
  const [, last] = await run();
  const out = join(root, "out");
  expect(await exportHarness(dir, out)).toBe(last.harnessVersion);
  await expect(exportHarness(dir, out)).rejects.toThrow(/not an empty folder/);
  await expect(findHarness(dir, "../../harness")).rejects.toThrow(/has no harness/);

  const [scored, shown, logged] = await Promise.all([
    coevo(["eval", path, "--harness", out, "--json"]),
    coevo(["harness", "show", "--dir", dir]),
    coevo(["harness", "log", "--dir", dir]),
  ]);
  expect(JSON.parse(scored.stdout)).toMatchObject({
    harnessVersion: last.harnessVersion,
    success: 1,
    reward: last.testReward,
    tasks: 4,
  });
  expect(shown.stdout).toContain("Use plain digits. \\u001b[2J");
  expect(logged.stdout).toMatch(/memory\/digits \(low risk\)\n {2}shipped as h-/);

  const config = await loadConfig(path);
  const ablated = await evaluate(config, { dir, without: ["memory/digits"], split: "validation" });
  expect(ablated).toMatchObject({ success: 0, tasks: 10, interval: [0, expect.closeTo(0.2775, 3)] });
  await expect(evaluate(config, { dir, without: ["memory/typo"] })).rejects.toThrow(
    /It has memory\/digits.md, system.md/,
  );
  const [model, harness] = [await loadModel(policy.endpoint), await readHarnessSet(out)];
  expect((await runAgent({ harness, model, prompt: "Multiply 6 by 7." })).answer).toBe("42");
});

test("eval and a program both follow a router", async () => {
  const { path, policy } = await world();
  const folder = scratch();
  write(
    folder,
    "router.json",
    JSON.stringify([
      { variant: "a", words: {} },
      { variant: "b", words: { 141: 1 } },
    ]),
  );
  write(folder, "variants/a/system.md", "Talk.");
  write(folder, "variants/b/system.md", "Use plain digits.");
  expect((await evaluate(await loadConfig(path), { harness: folder })).success).toBe(1 / 4);
  const [model, harness] = [await loadModel(policy.endpoint), await readHarnessSet(folder)];
  expect((await runAgent({ harness, model, prompt: "Multiply 141 by 1." })).answer).toBe("141");
});

test.each(readdirSync(join(ROOT, "configs")).filter((name) => name.endsWith(".yaml")))(
  "configs/%s is ready to run",
  async (name) => {
    const { sizes } = await checkCampaign(await loadConfig(join(ROOT, "configs", name)), scratch());
    expect(sizes.test).toBeGreaterThan(0);
  },
);
