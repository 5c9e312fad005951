import type { CycleRecord, Trajectory } from "../../core/types.ts";
import { meanOf } from "../../harness/gate/paired-test.ts";
import { type Environment, rewardRange } from "../../tasks/environment.ts";
import type { Campaign } from "../campaign.ts";
import { loadHarness } from "../harnesses.ts";
import type { Agent } from "../rollouts.ts";

type Versions = Pick<CycleRecord, "harnessVersion" | "modelVersion" | "bestModelVersion">;

/** A step of a cycle. It gives the fields of the cycle's record that it decides. */
export type Step = (campaign: Campaign, cycle: number, versions: Versions) => Promise<Partial<CycleRecord>>;

export async function agentOf({ dir, policy }: Campaign, versions: Versions): Promise<Agent> {
  return {
    harness: await loadHarness(dir, versions.harnessVersion),
    model: await policy.serve(versions.modelVersion),
  };
}

/**
 * An episode with an error counts as the worst failure here, so that scores stay on the same tasks and
 * breaking on hard ones never raises them. If all have one, there is no score.
 */
export function scoreOf(
  episodes: Trajectory[],
  environment: Environment,
): { reward: number | null; success: number | null; errors: number } {
  const errors = episodes.filter(({ reward }) => reward === null).length;
  const [lowest] = rewardRange(environment);
  const mean = (value: (episode: Trajectory) => number): number | null =>
    errors < episodes.length ? meanOf(episodes.map(value)) : null;
  return {
    reward: mean(({ reward }) => reward ?? lowest),
    success: mean(({ success }) => Number(success)),
    errors,
  };
}
