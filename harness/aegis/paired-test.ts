/**
 * A sequential test on paired reward differences in [-1, 1], by betting. With no true gain, a bettor's
 * wealth reaches 1/alpha with probability at most alpha, however often one looks (Ville's inequality).
 */

/** The shares of wealth staked on each pair. Their average wealth is itself a fair bet. */
const STAKES = [0.2, 0.4, 0.6, 0.8, 0.95];
/** The test gives up once it is this sure that the gain is below `SMALLEST_GAIN`. */
const FUTILITY_ODDS = 5;
const SMALLEST_GAIN = 0.05;

export interface TestResult {
  /** `open` needs more pairs. */
  verdict: "gain" | "no-gain" | "open";
  pairs: number;
  /** The mean difference over those pairs. Stopping early biases it, so it is never a score. */
  effect: number;
}

function bettor(): (payoff: number) => number {
  const wealth = STAKES.map(() => 1);
  return (payoff) => {
    for (const [i, stake] of STAKES.entries()) wealth[i] *= 1 + stake * payoff;
    return wealth.reduce((sum, one) => sum + one) / STAKES.length;
  };
}

/** Reads the differences in order, and stops at the first that settles the question. */
export function pairedTest(differences: number[], alpha: number): TestResult {
  const [forGain, againstGain] = [bettor(), bettor()];
  const result: TestResult = { verdict: "open", pairs: 0, effect: 0 };
  for (const difference of differences) {
    result.effect += (difference - result.effect) / ++result.pairs;
    if (forGain(difference) >= 1 / alpha) return { ...result, verdict: "gain" };
    const shortfall = (SMALLEST_GAIN - difference) / (1 + SMALLEST_GAIN);
    if (againstGain(shortfall) >= FUTILITY_ODDS) return { ...result, verdict: "no-gain" };
  }
  return result;
}

/** The fewest pairs with which anything can pass. */
export function fewestPairs(alpha: number): number {
  return pairedTest(new Array(1000).fill(1), alpha).pairs;
}
