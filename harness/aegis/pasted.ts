/** Finds text in an edit that belongs to single train tasks. Such an edit can only help the tasks that it quotes. */

import type { Trajectory } from "../../core/types.ts";
import { linesOnlyIn } from "../diff.ts";
import { changedPaths, type Files } from "../harness.ts";
import { countsOf } from "../processors/words.ts";

/** These processors never show a task what was mined from it, or tie no answer to a task. */
const MINED = ["demonstrations", "lessons", "constrain-answer"].map((name) => `processors/${name}.yaml`);
const [SHORTEST_QUOTE, LONGEST_QUOTE] = [3, 8];
const MAX_ANSWERS = 2;

const wordsIn = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

/** The runs of this length that start with one of `starts`. */
function runsOf(words: string[], length: number, starts: Set<string>): string[] {
  const runs: string[] = [];
  for (let i = 0; i + length <= words.length; i++)
    if (starts.has(words[i])) runs.push(words.slice(i, i + length).join(" "));
  return runs;
}

function once(items: string[]): string[] {
  const counts = countsOf(items);
  return items.filter((item) => counts.get(item) === 1);
}

/** The runs of words that `added` has and `known` lacks, in every length that a quote may have. */
function newRuns(added: string[], known: string[]): Set<string> {
  const [runs, starts] = [new Set<string>(), new Set(added)];
  for (let length = SHORTEST_QUOTE; length <= LONGEST_QUOTE; length++) {
    for (const run of runsOf(added, length, starts)) runs.add(run);
    for (const run of runsOf(known, length, starts)) runs.delete(run);
  }
  return runs;
}

/** What was pasted, or null. `seen` is the train episodes that the evolver could have read. */
export function pastedText(before: Files, after: Files, seen: Trajectory[]): string | null {
  const paths = changedPaths(before, after).filter((path) => !MINED.includes(path));
  const added = wordsIn(paths.flatMap((path) => linesOnlyIn(after[path], before[path])).join("\n"));
  if (added.length === 0) return null;
  const known = wordsIn(Object.values(before).join("\n"));
  const [text, old] = [added, known].map((words) => ` ${words.join(" ")} `);
  const isNew = (phrase: string): boolean => text.includes(` ${phrase} `) && !old.includes(` ${phrase} `);
  const tasks = [...new Map(seen.map((trajectory) => [trajectory.taskId, trajectory])).values()];

  // Wording that several tasks share is not any one task's.
  const [fresh, starts] = [newRuns(added, known), new Set(added)];
  const quotes = tasks.flatMap(({ prompt }) => {
    const words = wordsIn(prompt);
    const runs = runsOf(words, Math.min(LONGEST_QUOTE, words.length), starts);
    return [...new Set(runs.filter((run) => fresh.has(run)))];
  });
  const [quote] = once(quotes);
  if (quote) return `it quotes a train task ("${quote}")`;

  // Answers that many tasks share are labels, which a prompt may list.
  const answers = tasks.flatMap(({ expected }) => (expected === null ? [] : wordsIn(expected).join(" ")));
  const unique = once(answers);
  const pasted =
    unique.length < 0.7 * answers.length ? [] : unique.filter((answer) => answer.length > 2 && isNew(answer));
  return pasted.length > MAX_ANSWERS ? `it holds the answers of ${pasted.length} train tasks` : null;
}
