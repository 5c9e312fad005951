import { expect, test } from "vitest";
import { TrainSettings } from "../../grpo/settings.ts";
import { Health, stepsOf } from "../../grpo/update.ts";

const episode = (harnessVersion, reward, cycle = 3) => ({
  trajectory: { harnessVersion, reward, cycle, modelVersion: "old" },
  advantage: 2 * reward - 1,
});

test("an update reports clipping, KL, ratio by age, and the groups that owe their signal to two harnesses", () => {
  const groups = [
    [episode("a", 0), episode("a", 1)],
    [episode("a", 0), episode("a", 0), episode("b", 1)],
    [episode("a", 0), episode("b", 0), episode("b", 1)],
  ].map((episodes) => ({ episodes }));
  const health = new Health(TrainSettings.parse({ clipHigh: 0.6 }), "new", 3);
  health.see(episode("a", 1), [Math.log(1.5), Math.log(2)]);
  health.see(episode("a", 0, 1), [Math.log(0.5), Math.log(2)]);
  health.endStep(0.25);
  const report = health.report(groups, 10);
  expect(report).toMatchObject({
    groups: 3,
    crossHarnessGroups: 2,
    crossOnlyGroups: 1,
    clipFraction: 0.5,
    loss: 0.25,
    mismatch: null,
  });
  expect(report.kl).toBeCloseTo((2 - Math.log(3)) / 4);
  expect(JSON.parse(report.ratioByAge)).toEqual({ 0: expect.closeTo(1.75), 2: expect.closeTo(1.25) });
});

test("each epoch takes every group once", () => {
  const groups = Array.from({ length: 10 }, (_, id) => ({ id }));
  const steps = stepsOf(groups, TrainSettings.parse({ epochs: 2 }), 0);
  expect(steps).toHaveLength(6);
  for (const epoch of [steps.slice(0, 3), steps.slice(3)])
    expect(epoch.flat().sort((a, b) => a.id - b.id)).toEqual(groups);
});
