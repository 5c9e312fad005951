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
  const documents = entries.map(({ prompt }) => termsOf(prompt));
  const counts = countsOf(documents.flat());
  const places = new Map([...counts.keys()].map((term, place) => [term, place]));
  const weights = Float64Array.from(counts.values(), (seen) => Math.log(1 + entries.length / seen) ** 2);
  const indexed = documents.map((terms) => terms.map((term) => places.get(term) as number));
  const mass = (terms: number[], of: Float64Array): number => terms.reduce((sum, term) => sum + of[term], 0);
  const lengths = indexed.map((terms) => Math.sqrt(mass(terms, weights)) || 1);

  function rank({ id, prompt }: Episode["task"]): Entry[] {
    const asked = new Float64Array(weights.length);
    for (const place of termsOf(prompt).flatMap((term) => places.get(term) ?? []))
      asked[place] = weights[place];
    return entries
      .map((entry, i) => ({ entry, score: mass(indexed[i], asked) / lengths[i] }))
      .filter(({ entry }) => entry.task !== id && entry.prompt !== prompt)
      .sort((a, b) => b.score - a.score)
      .map(({ entry }) => entry);
  }

  // An episode shows the same task object on every turn.
  const rankings = new WeakMap<Episode["task"], Entry[]>();
  return (task, suits = () => true) => {
    const ranking = rankings.get(task) ?? rank(task);
    rankings.set(task, ranking);
    const found: Entry[] = [];
    for (const entry of ranking) if (suits(entry) && found.push(entry) >= count) break;
    return found.reverse();
  };
}

type Named = { name: string; prompt: string };

/** For entries that come with each episode and are seldom others: it gives the names of those most like the task. */
export function chooser(count: number): (entries: Named[], task: Episode["task"]) => Set<string> {
  let [known, recall] = [[] as Named[], recaller<Named>([], count)];
  return (entries, task) => {
    const isKnown = ({ name, prompt }: Named, i: number): boolean =>
      name === known[i].name && prompt === known[i].prompt;
    if (entries.length !== known.length || !entries.every(isKnown))
      [known, recall] = [entries, recaller(entries, count)];
    return new Set(recall(task).map(({ name }) => name));
  };
}
