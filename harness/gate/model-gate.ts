/** A new model is served unless it is provably worse on validation than the best one so far. */
import type { Trajectory } from "../../core/types.ts";
import { meanOf, negated, pairedTest } from "./paired-test.ts";
import { hasRunAll, nextRound } from "./race.ts";
import { testSettings } from "./rules/paired.ts";
import { type Arena, describeGain, gains, type Pair } from "./trial.ts";

export interface ModelRuling {
  served: boolean;
  /** It scored at least as well as the best, and takes its place. */
  best: boolean;
  reason: string;
}

/** `arena.hold` runs the best model, and `challenge` the new one on the same tasks and seeds. */
export async function gateModel(
  arena: Arena,
  challenge: (twins: Trajectory[]) => Promise<Trajectory[]>,
): Promise<ModelRuling> {
  const pairs: Pair[] = [];
  let worse = "open";
  while (worse === "open" && !hasRunAll(arena, pairs.length)) {
    const twins = await nextRound(arena, pairs.length);
    pairs.push(...(await challenge(twins)).map((ours, i) => ({ ours, theirs: twins[i] })));
    worse = pairedTest(negated(gains(pairs, arena.span)), testSettings(arena, 1));
  }
  const served = worse !== "yes";
  return {
    served,
    best: served && !(meanOf(gains(pairs, arena.span)) < 0),
    reason: `${describeGain(pairs, arena.span)} against the best model so far`,
  };
}
