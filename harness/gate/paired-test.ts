/**
 * A sequential test by betting, on one difference in [-1, 1] per task. If the true mean is at most the
 * bound, a bettor's wealth ever reaches 1/alpha with probability at most alpha (Ville's inequality),
 * whatever the distribution and however often one looks. The unit is the task, not the pair: more
 * pairs of the same tasks would prove a gain on those tasks only.
 */

export interface TestSettings {
  alpha: number;
  beta: number;
  gain: number;
}

/** A stake of 1 could lose everything on one task. */
const MAX_STAKE = 0.97;
/** The variance assumed at the start, and how many tasks that guess is worth. */
const [PRIOR_VARIANCE, PRIOR_TASKS] = [0.05, 4];

export const meanOf = (values: number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length;

/**
 * The highest wealth reached by betting that the mean is above `bound`. Each stake is the one that
 * grows fastest if the mean is `edge` above it, or more where earlier tasks say so.
 */
export function evidenceAbove(values: number[], bound: number, edge: number): number {
  let [wealth, highest, sum, squares] = [1, 1, 0, 0];
  for (const [seen, value] of values.entries()) {
    const weight = seen + PRIOR_TASKS;
    const variance = (PRIOR_TASKS * PRIOR_VARIANCE + squares - (sum * sum) / weight) / weight;
    const expected = Math.max(edge, sum / (weight + 2 * PRIOR_TASKS));
    const stake = Math.min(MAX_STAKE / (1 + bound), expected / (variance + expected ** 2));
    const payoff = value - bound;
    wealth *= 1 + stake * payoff;
    highest = Math.max(highest, wealth);
    sum += payoff;
    squares += payoff ** 2;
  }
  return highest;
}

export const negated = (values: number[]): number[] => values.map((value) => -value);

export function provesAbove(values: number[], bound: number, alpha: number, edge: number): boolean {
  return evidenceAbove(values, bound, edge) >= 1 / alpha;
}

/** Whether the mean is above `bound`. `open` needs more tasks; `no` says that it is below `bound + gain`. */
export function pairedTest(
  values: number[],
  { alpha, beta, gain }: TestSettings,
  bound = 0,
): "yes" | "no" | "open" {
  if (provesAbove(values, bound, alpha, gain)) return "yes";
  return provesAbove(negated(values), -(bound + gain), beta, gain) ? "no" : "open";
}

/** The means that the test cannot rule out. Each end errs with probability at most alpha, at any stop. */
export function interval(values: number[], { alpha, gain }: TestSettings): [number, number] {
  const lowest = (side: number[]): number => {
    let step = -199;
    while (step < 200 && provesAbove(side, step / 200, alpha, gain)) step++;
    return (step - 1) / 200;
  };
  return [lowest(values), 0 - lowest(negated(values))];
}

/** The fewest tasks on which anything can pass. */
export function fewestTasks({ alpha, gain }: TestSettings): number {
  const wins = [1];
  while (!provesAbove(wins, 0, alpha, gain)) wins.push(1);
  return wins.length;
}
