import { type Random, shuffled } from "../../core/random.ts";
import type { Session } from "../environment.ts";

export type Level = 1 | 2 | 3;

/** Draws one task. Each has a world of its own, so an answer can only be found with the tools. */
export type Family = (random: Random, level: Level) => { prompt: string; start: () => Session };

export function pick<T>(items: readonly T[], count: number, random: Random): T[] {
  return shuffled(items, random).slice(0, count);
}
