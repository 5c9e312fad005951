/** Which split a task belongs to: the one that its data names, or else one drawn from a hash. */
import { randomOf } from "../core/random.ts";
import type { Split } from "../core/types.ts";

const NAMES = new Map<string, Split>([
  ["train", "train"],
  ["training", "train"],
  ["validation", "validation"],
  ["valid", "validation"],
  ["val", "validation"],
  ["dev", "validation"],
  ["test", "test"],
]);

/** Undefined if `name` is no common name of a split. */
export const splitNamed = (name: string): Split | undefined => NAMES.get(name.trim().toLowerCase());

/** 60% train, 20% validation, 20% test. It depends on `key` alone, so adding tasks moves none. */
export function splitByHash(key: string): Split {
  const draw = randomOf("split", key)();
  return draw < 0.6 ? "train" : draw < 0.8 ? "validation" : "test";
}
