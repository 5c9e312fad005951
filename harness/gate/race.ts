import type { Trajectory } from "../../core/types.ts";
import { type Arena, slotsOf } from "./trial.ts";

/** Pairs are run about this many at a time: fewer waste less at the end, more run side by side. */
const ROUND_PAIRS = 12;

/** The incumbent's episodes on the validation tasks that follow the first `pairs` pairs. */
export function nextRound(
  { validation, settings: { repeats }, hold }: Arena,
  pairs: number,
): Promise<Trajectory[]> {
  const start = pairs / repeats;
  return hold(slotsOf(validation.slice(start, start + Math.ceil(ROUND_PAIRS / repeats)), repeats));
}

export function hasRunAll({ validation, settings }: Arena, pairs: number): boolean {
  return pairs >= validation.length * settings.repeats;
}
