import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { together } from "../../pipeline/steps/rounds.ts";

test("candidates' rounds run as one, and each gets its own episodes back", async () => {
  const [calls, model, other] = [[], {}, {}];
  const run = together(async (_, __, jobs) => {
    calls.push([...jobs]);
    await setTimeout(2);
    return jobs.map((job) => job.toUpperCase());
  });
  const twice = async (a, b) => [await run("gate", model, a), await run("gate", model, b)];
  expect(await Promise.all([twice(["a", "b"], ["d"]), twice([], ["e"]), twice(["c"], [])])).toEqual([
    [["A", "B"], ["D"]],
    [[], ["E"]],
    [["C"], []],
  ]);
  await Promise.all([run("gate", model, ["f"]), run("screen", model, ["g"]), run("screen", other, ["h"])]);
  expect(calls).toEqual([["a", "b", "c"], ["d", "e"], ["f"], ["g"], ["h"]]);
});
