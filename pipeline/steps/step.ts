import type { CycleRecord, Trajectory } from "../../core/types.ts";
import type { Versions } from "../agents.ts";
import type { Campaign } from "../campaign.ts";

/** A step of a cycle. It gives the fields of the cycle's record that it decides. */
export type Step = (campaign: Campaign, cycle: number, versions: Versions) => Promise<Partial<CycleRecord>>;

/** Over the episodes that have a reward. */
export function mean(trajectories: Trajectory[], field: "reward" | "success"): number | null {
  const values = trajectories.flatMap((trajectory) => trajectory[field] ?? []).map(Number);
  return values.length > 0 ? values.reduce((sum, value) => sum + value) / values.length : null;
}
