/**
 * 95% intervals for a score that was measured on the same tasks under several seeds. Both are samples: the
 * variance of the mean has a part from the seeds and a part from the tasks (a two-way random-effects model).
 * Each part gets the t quantile of its own degrees of freedom (Banerjee's rule), which stays honest with three seeds.
 */
import { meanOf } from "../../harness/gate/paired-test.ts";

export interface Estimate {
  mean: number;
  low: number;
  high: number;
}

const Z = 1.959964;

/** The 97.5% quantile of Student's t: exact for 1 and 2 degrees of freedom, then Fisher's series, good to 0.1%. */
function quantile(df: number): number {
  if (df <= 2) return df === 1 ? 12.7062 : 4.3027;
  return [2.372271, 2.822499, 2.55585, 1.589534].reduce((t, term, i) => t + term / df ** (i + 1), Z);
}

const squares = (values: number[]): number => values.reduce((sum, value) => sum + value ** 2, 0);

/** `scores[seed][task]` lie in `range`. With one seed, the interval is that of this one run. */
export function estimate(scores: number[][], [lowest, highest]: [number, number]): Estimate {
  const [seeds, tasks] = [scores.length, scores[0].length];
  const bySeed = scores.map(meanOf);
  const byTask = scores[0].map((_, task) => meanOf(scores.map((row) => row[task])));
  const mean = meanOf(bySeed);
  if (tasks < 2) return { mean, low: lowest, high: highest };
  const varianceOfMean = (means: number[]): number =>
    squares(means.map((value) => value - mean)) / (means.length - 1) / means.length;
  let square = quantile(tasks - 1) ** 2 * varianceOfMean(byTask);
  if (seeds > 1) {
    // The noise of single episodes is in both parts, and must count once.
    const rest = scores.flatMap((row, s) => row.map((value, t) => value - bySeed[s] - byTask[t] + mean));
    const noise = squares(rest) / ((seeds - 1) * (tasks - 1) * seeds * tasks);
    square = Math.max(0, square - quantile(tasks - 1) ** 2 * noise);
    square += quantile(seeds - 1) ** 2 * varianceOfMean(bySeed);
  }
  // A kind of task this rare could be missing from the sample, so equal scores are no proof of certainty.
  const unseen = 1 - 0.025 ** (1 / tasks);
  const reach = (end: number): number => Math.sqrt(square + (unseen * (end - mean)) ** 2);
  return {
    mean,
    low: Math.max(lowest, mean - reach(lowest)),
    high: Math.min(highest, mean + reach(highest)),
  };
}

/** `a` less `b`, paired by seed and task. */
export function difference(a: number[][], b: number[][], [lowest, highest]: [number, number]): Estimate {
  const gaps = a.map((row, seed) => row.map((value, task) => value - b[seed][task]));
  return estimate(gaps, [lowest - highest, highest - lowest]);
}

export const isNoise = ({ low, high }: Estimate): boolean => low <= 0 && high >= 0;
