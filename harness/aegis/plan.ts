/** The built-in Planner: which remedies to try, for which failures, in which order. */
import type { Trajectory } from "../../core/types.ts";
import type { Digest, Failure } from "./digest.ts";
import { missesOf, type PastEdit } from "./history.ts";
import { REMEDIES, type Remedy } from "./remedies.ts";

export interface Direction {
  remedy: Remedy;
  /** The largest of the clusters that it treats. */
  cause: Failure;
  failures: Trajectory[];
  /** How often this kind of edit has been rejected since anything last shipped. */
  misses: number;
}

/** Directions that have missed least come first, so that no single one takes every cycle. */
export function plan({ clusters }: Digest, past: PastEdit[]): Direction[] {
  return REMEDIES.flatMap((remedy) => {
    const treated = clusters.filter(({ kind }) => remedy.treats.includes(kind));
    if (treated.length === 0) return [];
    const misses = missesOf(past, remedy.processor.name).length;
    return {
      remedy,
      cause: treated[0].kind,
      failures: treated.flatMap(({ trajectories }) => trajectories),
      misses,
    };
  }).sort((a, b) => a.misses - b.misses);
}
