/** Finds remembered entries whose prompts are like a task's, by TF-IDF cosine over words. */
import { z } from "zod";
import type { Episode } from "../hooks.ts";
import { countsOf, termsOf } from "./words.ts";

/** `task` is the id of the task that the entry was mined from. */
export const Remembered = z.strictObject({ task: z.string().optional(), prompt: z.string() });

/** Gives up to `count` entries, the most alike last. A task never recalls what was mined from itself. */
export function recaller<Entry extends z.infer<typeof Remembered>>(
  entries: Entry[],
  count: number,
): (task: Episode["task"], suits?: (entry: Entry) => boolean) => Entry[] {
  const indexed = entries.map((entry) => ({ entry, terms: termsOf(entry.prompt) }));
  const counts = countsOf(indexed.flatMap(({ terms }) => terms));
  const mass = (terms: string[]): number =>
    terms.reduce((sum, term) => sum + Math.log(1 + entries.length / (counts.get(term) as number)) ** 2, 0);
  const lengths = indexed.map(({ terms }) => Math.sqrt(mass(terms)) || 1);
  return ({ id, prompt }, suits = () => true) => {
    const asked = new Set(termsOf(prompt));
    return indexed
      .map(({ entry, terms }, i) => ({
        entry,
        score: mass(terms.filter((term) => asked.has(term))) / lengths[i],
      }))
      .filter(({ entry }) => entry.task !== id && entry.prompt !== prompt && suits(entry))
      .sort((a, b) => b.score - a.score)
      .slice(0, count)
      .map(({ entry }) => entry)
      .reverse();
  };
}
