import { expect, test } from "vitest";
import { randomOf } from "../../core/random.ts";
import { fewestTasks, interval, pairedTest } from "../../harness/gate/paired-test.ts";

const SETTINGS = { alpha: 0.05, beta: 0.1, gain: 0.08, tasks: 100, repeats: 1 };

/** Looks after every task, as the gate may, and gives the verdict and the values seen. */
function runs(draw, count = 1000) {
  const random = randomOf("paired");
  return Array.from({ length: count }, () => {
    const values = [];
    let verdict = "open";
    while (verdict === "open" && values.length < SETTINGS.tasks) {
      values.push(draw(random));
      verdict = pairedTest(values, SETTINGS);
    }
    return { verdict, values };
  });
}

const share = (items, test) => items.filter(test).length / items.length;

test.each([
  ["coin flips", (random) => (random() < 0.5 ? 1 : -1)],
  ["mostly ties", (random) => (random() < 0.8 ? 0 : Math.sign(random() - 0.5))],
  ["small gains that rare disasters cancel", (random) => (random() < 0.05 ? -0.95 : 0.05)],
  ["rare gains that small losses cancel", (random) => (random() < 0.05 ? 0.95 : -0.05)],
])("with a true mean of 0, %s pass at most 5%% of the time", (_, draw) => {
  expect(share(runs(draw, 3000), ({ verdict }) => verdict === "yes")).toBeLessThanOrEqual(0.05);
});

test("it stops early both ways", () => {
  const early =
    (expected) =>
    ({ verdict, values }) =>
      verdict === expected && values.length < 30;
  expect(
    share(
      runs((random) => Number(random() < 0.5)),
      early("yes"),
    ),
  ).toBeGreaterThan(0.99);
  expect(
    share(
      runs((random) => -Number(random() < 0.2)),
      early("no"),
    ),
  ).toBeGreaterThan(0.99);
});

test("the interval at the stop covers the true mean, and agrees with the verdict", () => {
  const stops = runs((random) => Number(random() < 0.3) - Number(random() < 0.1), 200);
  const intervals = stops.map(({ values }) => interval(values, SETTINGS));
  expect(share(intervals, ([low, high]) => low <= 0.2 && high >= 0.2)).toBeGreaterThanOrEqual(0.9);
  expect(intervals.map(([low]) => low >= 0)).toEqual(stops.map(({ verdict }) => verdict === "yes"));
});

test("five wins are the least that can pass at 5%", () => {
  expect(fewestTasks(SETTINGS)).toBe(5);
});
