import { expect, test } from "vitest";
import { randomOf } from "../../core/random.ts";
import { meanCurve } from "../../pipeline/compare/scores.ts";
import { difference, estimate, isNoise } from "../../pipeline/compare/statistics.ts";

const normal = (random) => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

/** An episode succeeds if skill, the task's ease, the seed's luck and noise add up to more than 0. */
function runs(random, { skill, seedSpread, noise }, ease, seeds) {
  return Array.from({ length: seeds }, () => {
    const luck = seedSpread * normal(random);
    return ease.map((own) => Number(skill + own + luck + noise * normal(random) > 0));
  });
}

/** The true success rate: the normal distribution function, by the midpoint rule. */
function truth({ skill, seedSpread, noise }) {
  const z = skill / Math.hypot(1, seedSpread, noise);
  let area = 0;
  for (let i = 0.5; i < 1000; i++) area += Math.exp(-(((i * z) / 1000) ** 2) / 2) * (z / 1000);
  return 0.5 + area / Math.sqrt(2 * Math.PI);
}

const WORLDS = [
  ["tasks alone vary", { skill: 0, seedSpread: 0, noise: 0 }, 3, 144],
  ["episodes are noisy", { skill: 0, seedSpread: 0, noise: 1 }, 3, 144],
  ["seeds vary a little", { skill: 0, seedSpread: 0.15, noise: 0.5 }, 3, 144],
  ["seeds vary most", { skill: 0, seedSpread: 0.5, noise: 0.5 }, 3, 144],
  ["two seeds", { skill: 0.5, seedSpread: 0.3, noise: 0.5 }, 2, 50],
  ["ten seeds", { skill: -0.5, seedSpread: 0.3, noise: 0.5 }, 10, 50],
  ["nearly all succeed", { skill: 2.2, seedSpread: 0.1, noise: 0.3 }, 3, 100],
  ["nearly none do", { skill: -2.6, seedSpread: 0, noise: 0 }, 3, 144],
];
const TRIALS = 1000;

test.each(WORLDS)(
  "intervals hold the truth as often as they claim, where %s",
  (name, world, seeds, tasks) => {
    const random = randomOf("coverage", name);
    const rival = { ...world, skill: world.skill - 0.3 };
    const [score, gap] = [truth(world), truth(world) - truth(rival)];
    const held = { score: 0, gap: 0, width: 0, squares: 0 };
    for (let trial = 0; trial < TRIALS; trial++) {
      const ease = Array.from({ length: tasks }, () => normal(random));
      const [a, b] = [world, rival].map((arm) => runs(random, arm, ease, seeds));
      const [own, paired] = [estimate(a, [0, 1]), difference(a, b, [0, 1])];
      held.score += (own.low <= score && score <= own.high) / TRIALS;
      held.gap += (paired.low <= gap && gap <= paired.high) / TRIALS;
      held.width += (own.high - own.low) / TRIALS;
      held.squares += (own.mean - score) ** 2 / TRIALS;
    }
    // 95%, less two standard errors of the simulation.
    expect(held.score).toBeGreaterThan(0.936);
    expect(held.gap).toBeGreaterThan(0.936);
    // Coverage is not bought with width: t on two degrees of freedom is about twice the normal's.
    if (seeds > 2) expect(held.width / (3.92 * Math.sqrt(held.squares))).toBeLessThan(2.2);
  },
);

test("known values: Student's interval over seeds, and the exact bound when nothing succeeds", () => {
  const flat = (value) => Array(10_000).fill(value);
  const { mean, high } = estimate([0.4, 0.5, 0.45, 0.55, 0.6].map(flat), [0, 1]);
  expect(high - mean).toBeCloseTo((2.776445 * Math.sqrt(0.00625)) / Math.sqrt(5), 3);
  expect(estimate([Array(100).fill(0)], [0, 1]).high).toBeCloseTo(0.036217, 5);
});

test("one lucky seed is within noise, and a gain in every seed is not", () => {
  const solving = (count) => Array.from({ length: 100 }, (_, task) => Number(task < count));
  const base = [30, 30, 30].map(solving);
  expect(isNoise(difference([90, 30, 30].map(solving), base, [0, 1]))).toBe(true);
  expect(isNoise(difference([50, 52, 48].map(solving), base, [0, 1]))).toBe(false);
});

test("a curve ends with each seed's last score, also when they stop at different cycles", () => {
  const at = (cycle, success) => ({
    cycle,
    tokens: 10 * cycle,
    tasks: new Map(["a", "b"].map((id) => [id, { success, reward: success }])),
  });
  const curve = meanCurve([
    [at(0, 0), at(2, 1), at(3, 0)],
    [at(0, 0), at(2, 1), at(4, 1), at(5, 1)],
  ]);
  expect(curve.map(({ cycle, tokens, success }) => [cycle, tokens, success.mean])).toEqual([
    [0, 0, 0],
    [2, 20, 1],
    [4, 40, 0.5],
  ]);
});
