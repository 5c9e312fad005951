/** Which split a task belongs to: the one that its data names, or else one drawn from a hash. */
import { InputError } from "../core/errors.ts";
import { mapKeyOf, randomOf } from "../core/random.ts";
import { SPLITS, type Split } from "../core/types.ts";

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

/** Undefined for an empty label. `place` is for the message about a wrong one. */
export function splitOfLabel(label: string | undefined, place: string): Split | undefined {
  const split = label ? splitNamed(label) : undefined;
  if (label && !split)
    throw new InputError(`${place}: the split "${label}" is not train, validation or test.`);
  return split;
}

/** 60% train, 20% validation, 20% test. It depends on `key` alone, so adding tasks moves none. */
function splitByHash(key: string): Split {
  const draw = randomOf("split", key)();
  return draw < 0.6 ? "train" : draw < 0.8 ? "validation" : "test";
}

/**
 * The split of each task. One without a split follows an earlier task with its prompt, or else the hash.
 * Where the data names no validation or no test task, the hash takes that split's share out of train.
 */
export function splitsOf(tasks: { prompt: string; split?: Split }[]): Split[] {
  const earlier = new Map<string, Split>();
  const splits = tasks.map(({ prompt, split: given }) => {
    const key = mapKeyOf(prompt);
    const split = given ?? earlier.get(key) ?? splitByHash(prompt);
    earlier.set(key, split);
    return split;
  });
  const present = new Set(splits);
  if (present.size === SPLITS.length) return splits;
  return splits.map((split, i) => {
    const drawn = splitByHash(tasks[i].prompt);
    return split === "train" && !present.has(drawn) ? drawn : split;
  });
}
