/** The built-in Planner: which remedies to try, for which failures, in which order. */
import type { Trajectory } from "../../core/types.ts";
import { processorFile } from "../chain.ts";
import { mayEdit } from "../command/usable.ts";
import type { Failure } from "./digest.ts";
import { missesOf } from "./history.ts";
import { PROMPT_REMEDIES } from "./prompt-remedies.ts";
import { REMEDIES, type Remedy } from "./remedies.ts";
import type { Study } from "./round.ts";

export interface Direction {
  remedy: Remedy;
  /** The largest of the clusters that it treats. */
  cause: Failure;
  failures: Trajectory[];
  /** How often this kind of edit has been rejected since anything last shipped. */
  misses: number;
}

/** Directions that have missed least come first, so that no single one takes every cycle. */
export function plan({ digest: { clusters }, past, agent }: Study): Direction[] {
  const remedies = agent
    ? [...REMEDIES.filter(({ name }) => mayEdit(agent, processorFile(name))), ...PROMPT_REMEDIES]
    : REMEDIES;
  return remedies
    .flatMap((remedy) => {
      const treated = clusters.filter(({ kind }) => remedy.treats.includes(kind));
      if (treated.length === 0) return [];
      const misses = missesOf(past, remedy.name).length;
      return {
        remedy,
        cause: treated[0].kind,
        failures: treated.flatMap(({ trajectories }) => trajectories),
        misses,
      };
    })
    .sort((a, b) => a.misses - b.misses);
}
