import { appendFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { withBuffer } from "../../buffer/buffer.ts";
import { comparisonText } from "../../pipeline/cli/comparison-text.ts";
import { headline } from "../../pipeline/cli/summary.ts";
import { compare } from "../../pipeline/compare/compare.ts";
import { resamplingPath } from "../../pipeline/compare/layout.ts";
import { readComparison } from "../../pipeline/compare/summary.ts";
import { readJson, writeJson } from "../../pipeline/folder.ts";
import { campaignStatus } from "../../pipeline/status.ts";
import { scratch, write } from "../buffer/setup.ts";
import { colourRows, rambler, scriptedPolicy } from "../support/scripted.ts";

function setUp() {
  const root = scratch();
  write(root, "tasks.csv", ["prompt,answer,split", ...colourRows(40)].join("\n"));
  write(root, "harness/system.md", "Answer.");
  const settings =
    "tasks: { file: tasks.csv }\nharness: harness\ncycles: 2\ncollect: { tasks: 12, samples: 2 }";
  return { path: write(root, "coevo.yaml", settings), dir: join(root, "comparison") };
}

/** A constraint lifts it to 80%, and training then to 100%. Unconstrained, it is right once in 200 samples. */
function learner(request, random, version) {
  const colour = request.messages.at(-1).content.split(" ").at(-1);
  if (request.constraint ? version !== "base" : request.temperature > 0 && random() < 0.005) return colour;
  return rambler(request, random);
}

test("the arms spend alike, are compared by their last scores, and are not paid for twice", async () => {
  const { path, dir } = setUp();
  const options = { dir, seeds: 1, ablations: ["train.groupBy=task-and-harness"] };
  const policy = scriptedPolicy(learner);
  const comparison = await compare(path, { ...options, policy });
  const [co, harness, model, frozen, ablated] = comparison.arms;
  expect(comparison.arms.map(({ name }) => name)).toEqual([
    "co-evolve",
    "harness-only",
    "model-only",
    "frozen",
    options.ablations[0],
  ]);
  expect([co, model, frozen].map(({ final }) => final.success.mean)).toEqual([1, 0, 0]);
  expect(harness.final.success.mean).toBeCloseTo(0.8, 0);
  expect(harness.lead.success.mean).toBeCloseTo(1 - harness.final.success.mean, 9);

  // With no gate to pay for, model-only gets more cycles out of the same tokens.
  expect(model.cost.cycles).toBeGreaterThanOrEqual(2 * co.cost.cycles);
  expect(Math.abs(model.cost.policyTokens / co.cost.policyTokens - 1)).toBeLessThan(0.15);
  expect(frozen.cost.policyTokens).toBe(0);

  const across = "SELECT max(group_harnesses) AS most FROM advantages";
  const most = async (arm) => (await withBuffer(arm.runs[0].dir, (buffer) => buffer.query(across)))[0].most;
  expect([(await most(co)) > 1, await most(ablated)]).toEqual([true, 1]);

  const [tried] = await withBuffer(join(dir, "resampling"), (buffer) =>
    buffer.query(`SELECT max(sample) + 1 AS k, count(DISTINCT task_id) FILTER (success) / 40 AS solved,
      sum(prompt_tokens + completion_tokens) FILTER (sample = 0) AS once FROM trajectories`),
  );
  expect(comparison.resampling).toMatchObject({ k: tried.k, success: { mean: tried.solved } });
  expect(tried.k).toBe(Math.round(co.cost.policyTokens / tried.once));

  const text = comparisonText(comparison);
  expect(text).toMatch(/less model-only: 100\.0 points \(.*\), co-evolve is ahead/);
  expect(text).toMatch(/less train.groupBy=task-and-harness: 0\.0 points \(.*\), within noise/);

  const again = scriptedPolicy(learner);
  expect(await compare(path, { ...options, policy: again })).toEqual(comparison);
  expect(again.requests).toEqual([]);

  // A pass@k that was bought with another budget is not shown as bought with this one.
  const bought = await readJson(resamplingPath(dir));
  await writeJson(resamplingPath(dir), { ...bought, budget: bought.budget / 2 });
  expect((await readComparison(dir)).resampling).toBeNull();
});

test("a comparison that broke off goes on, and takes more seeds and cycles, but not another method", async () => {
  const { path, dir } = setUp();
  const options = { dir, seeds: 1, modes: ["harness-only", "co-evolve"], set: ["cycles=1"] };
  let isDown = false;
  const flaky = scriptedPolicy((...call) => {
    if (isDown) throw new Error("down");
    return learner(...call);
  });
  const onRun = (arm) => {
    isDown = arm === "harness-only";
  };
  await expect(compare(path, { ...options, policy: flaky, onRun })).rejects.toThrow("down");
  expect(headline(await campaignStatus(join(dir, "harness-only", "seed-0")))).toMatch(/^failed: 0 cycles,/);
  const policy = scriptedPolicy(learner);
  const { arms } = await compare(path, { ...options, policy });
  expect(arms.map(({ runs }) => runs.map(({ finished }) => finished))).toEqual([[true], [true]]);

  expect(await campaignStatus(arms[1].runs[0].dir)).toMatchObject({
    state: "finished",
    planned: arms[1].cost.cycles,
  });

  const wider = await compare(path, { ...options, policy, seeds: 2, modes: ["co-evolve"] });
  expect(comparisonText(wider)).toContain("less harness-only, on 1 of the seeds:");
  const [co] = wider.arms;
  const spent = `SELECT origin, sum(prompt_tokens + completion_tokens) AS tokens FROM turns WHERE NOT replayed GROUP BY origin`;
  const origins = (
    await Promise.all(co.runs.map((run) => withBuffer(run.dir, (buffer) => buffer.query(spent))))
  ).flat();
  expect(origins.map(({ origin }) => origin)).toContain("gate");
  const improving = origins.filter(({ origin }) => origin !== "measure");
  expect(co.cost.policyTokens).toBe(improving.reduce((sum, { tokens }) => sum + tokens, 0) / 2);

  // The first arm alone goes further, so the other's old run is no longer its equal.
  const longer = await compare(path, { dir, policy, seeds: 1, modes: ["co-evolve"] });
  expect(longer.arms.map(({ bySeed }) => bySeed.length)).toEqual([2, 0]);
  expect(comparisonText(longer)).toContain("unfinished");

  await expect(compare(path, { ...options, policy, set: ["train.epochs=2"] })).rejects.toThrow(
    "train.epochs: was 1, is now 2",
  );
  // The folder of a new seed knows nothing of the others.
  const other = (...set) => compare(path, { ...options, policy, set: ["seed=7", ...set] });
  await expect(other("rollout.maxTurns=2")).rejects.toThrow("rollout.maxTurns: was 6, is now 2");
  // A run that cannot go further keeps the result that it has.
  await expect(other("seed=1", "budget.campaign.calls=200")).rejects.toThrow("calls of 200 is spent");
  expect(await readComparison(dir)).toEqual(longer);
  appendFileSync(join(dirname(path), "tasks.csv"), "\nnew is red,red,train");
  await expect(other()).rejects.toThrow("tasks: some were added");
});

test.each([
  [{ modes: ["frozen"] }, "name a mode that improves"],
  [{ modes: ["coevolve"] }, '"coevolve" is not one of'],
  [{ seeds: 0 }, "--seeds"],
  [{ ablations: ["tasks.file=other.csv"] }, "cannot be ablated"],
  [{ ablations: ["train.groupby=task"] }, "groupby"],
])("%j is refused before anything runs", async (options, message) => {
  const { path, dir } = setUp();
  const policy = scriptedPolicy(learner);
  await expect(compare(path, { dir, policy, ...options })).rejects.toThrow(message);
  expect(policy.requests).toEqual([]);
});
