/** A new model is served unless it is provably worse on validation than the best one so far. */

import type { Trajectory } from "../../core/types.ts";
import { withoutRequests } from "../run.ts";
import { evidenceAbove, meanOf, negated } from "./paired-test.ts";
import { testSettings } from "./rules/paired.ts";
import { type Arena, describeGain, gains, hasRunAll, nextRound, type Pair } from "./trial.ts";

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
  const [pairs, values]: [Pair[], number[]] = [[], []];
  const proves = (side: number[]): boolean => evidenceAbove(side, 0, testSettings(arena, 1)).proven;
  // It stops only on a proof. Giving up early would stop on the new model's luck, and then crown it for that.
  while (!proves(values) && !proves(negated(values)) && !hasRunAll(arena, pairs.length)) {
    const twins = await nextRound(arena, pairs.length);
    const episodes = await challenge(twins);
    const round = twins.map((twin, i) => ({
      ours: withoutRequests(episodes[i]),
      theirs: withoutRequests(twin),
    }));
    pairs.push(...round);
    values.push(...gains(round, arena.span));
  }
  const served = !proves(negated(values));
  return {
    served,
    best: served && !(meanOf(values) < 0),
    reason: `${describeGain(pairs, arena.span)} against the best model so far`,
  };
}
