import type { Trajectory } from "../../core/types.ts";
import { type Arena, slotsOf } from "./trial.ts";

/** Pairs are run about this many at a time: fewer waste less at the end, more run side by side. */
const ROUND_PAIRS = 12;

/** The incumbent's validation episodes, a few tasks at a time, run only as they are asked for. */
export async function* rounds(
  arena: Pick<Arena, "validation" | "settings" | "hold">,
): AsyncGenerator<Trajectory[]> {
  const { validation, settings } = arena;
  const size = Math.ceil(ROUND_PAIRS / settings.repeats);
  for (let start = 0; start < validation.length; start += size) {
    yield await arena.hold(slotsOf(validation.slice(start, start + size), settings.repeats));
  }
}
