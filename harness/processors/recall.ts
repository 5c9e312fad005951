/** Finds remembered entries whose prompts are like a task's, by TF-IDF cosine over words. */
import { z } from "zod";
import type { Episode } from "../hooks.ts";
import { wordsOf } from "./words.ts";

/** `task` is the id of the task that the entry was mined from. */
export const Remembered = z.strictObject({ task: z.string().optional(), prompt: z.string() });

/** Gives up to `count` entries, the most alike last. A task never recalls what was mined from itself. */
export function recaller<Entry extends z.infer<typeof Remembered>>(
  entries: Entry[],
  count: number,
): (task: Episode["task"], suits?: (entry: Entry) => boolean) => Entry[] {
  const termsOf = (text: string): Set<string> => new Set(wordsOf(text.toLowerCase()));
  const indexed = entries.map((entry) => ({ entry, terms: [...termsOf(entry.prompt)] }));
  const counts = new Map<string, number>();
  for (const term of indexed.flatMap(({ terms }) => terms)) counts.set(term, (counts.get(term) ?? 0) + 1);
  const mass = (terms: string[]): number =>
    terms.reduce((sum, term) => sum + Math.log(1 + entries.length / (counts.get(term) as number)) ** 2, 0);
  const lengths = indexed.map(({ terms }) => Math.sqrt(mass(terms)) || 1);
  return ({ id, prompt }, suits = () => true) => {
    const asked = termsOf(prompt);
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
