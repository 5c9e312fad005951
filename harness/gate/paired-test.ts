/**
 * A sequential test by betting, on one difference in [-1, 1] per task. If the true mean is at most the
 * bound, a bettor's wealth ever reaches 1/alpha with probability at most alpha (Ville's inequality),
 * whatever the distribution and however often one looks. The unit is the task, not the pair: more
 * pairs of the same tasks would prove a gain on those tasks only.
 *
 * Giving up rests on a normal approximation instead. It can cost power, but never ships anything.
 */

export interface TestSettings {
  alpha: number;
  beta: number;
  gain: number;
  /** How many tasks there are in all, and how many pairs each value is the mean of. */
  tasks: number;
  repeats: number;
}

/** A stake of 1 could lose everything on one task. */
const MAX_STAKE = 0.97;
/** The variance of one pair that is assumed at the start, and how many tasks that guess is worth. */
const [PRIOR_VARIANCE, PRIOR_TASKS] = [0.2, 4];
/** A run of ties does not prove that the variance is tiny. */
const MIN_VARIANCE = 0.03;
/** How many standard deviations of luck a candidate is granted on the tasks that are left. */
const LUCK = 1.3;

export const meanOf = (values: number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length;
export const negated = (values: number[]): number[] => values.map((value) => -value);

export interface Evidence {
  proven: boolean;
  /** The log-likelihood ratio of a mean of `bound + gain` against one of `bound`. */
  promise: number;
  /** Whether such a mean could still be proven on the tasks that are left. */
  reachable: boolean;
}

/** Bets, task by task, that the mean is above `bound`. Each stake depends on earlier tasks only. */
export function evidenceAbove(
  values: number[],
  bound: number,
  { alpha, gain, tasks, repeats }: TestSettings,
): Evidence {
  let [missing, sum, squares, seen] = [-Math.log(alpha), 0, 0, 0];
  const variance = (): number =>
    ((PRIOR_TASKS * PRIOR_VARIANCE) / repeats + squares - sum ** 2 / (seen + PRIOR_TASKS)) /
    (seen + PRIOR_TASKS);
  for (const value of values) {
    // The stake that grows fastest, or a bolder one if that is what it takes to get there in time.
    const expected = Math.max(gain, sum / (seen + 3 * PRIOR_TASKS));
    const bold = Math.sqrt((2 * missing) / (Math.max(1, tasks - seen) * variance()));
    const stake = Math.min(MAX_STAKE / (1 + bound), Math.max(expected / (variance() + expected ** 2), bold));
    const payoff = value - bound;
    missing -= Math.log1p(stake * payoff);
    [sum, squares, seen] = [sum + payoff, squares + payoff ** 2, seen + 1];
    if (missing <= 0) break;
  }
  const spread = Math.max(MIN_VARIANCE, variance());
  const left = tasks - seen;
  // On few tasks only a large gain can be proven at all, so that is the gain to hope for.
  const hoped = Math.max(0.75 * gain, (-2 * Math.log(alpha)) / tasks, sum / (seen + PRIOR_TASKS));
  return {
    proven: missing <= 0,
    promise: (gain * (sum - (gain * seen) / 2)) / spread,
    reachable: left * hoped + LUCK * Math.sqrt(left * spread) >= missing,
  };
}

/** Whether the mean is above `bound`. `open` needs more tasks, and `no` means not worth more of them. */
export function pairedTest(values: number[], settings: TestSettings, bound = 0): "yes" | "no" | "open" {
  const { proven, promise, reachable } = evidenceAbove(values, bound, settings);
  if (proven) return "yes";
  return reachable && promise > Math.log(settings.beta) ? "open" : "no";
}

/** The means that the test cannot rule out. Each end errs with probability at most alpha, at any stop. */
export function interval(values: number[], settings: TestSettings): [number, number] {
  const lowest = (side: number[]): number => {
    let step = -199;
    while (step < 200 && evidenceAbove(side, step / 200, settings).proven) step++;
    return (step - 1) / 200;
  };
  return [lowest(values), 0 - lowest(negated(values))];
}

/** The fewest tasks on which anything can pass. */
export function fewestTasks(settings: Omit<TestSettings, "tasks">): number {
  const wins = [1];
  while (!evidenceAbove(wins, 0, { ...settings, tasks: wins.length }).proven) wins.push(1);
  return wins.length;
}
