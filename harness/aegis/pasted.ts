/** Finds text in an edit that belongs to single train tasks. Such an edit can only help the tasks that it quotes. */
import type { Trajectory } from "../../core/types.ts";
import { linesOnlyIn } from "../diff.ts";
import { changedPaths, type Files } from "../harness.ts";

/** These processors never show a task what was mined from it, or tie no answer to a task. */
const MINED = ["demonstrations", "lessons", "constrain-answer"].map((name) => `processors/${name}.yaml`);
const [SHORTEST_QUOTE, LONGEST_QUOTE] = [3, 8];
const MAX_ANSWERS = 2;

const wordsIn = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

function runsOf(words: string[], length: number): string[] {
  return words.slice(length - 1).map((_, i) => words.slice(i, i + length).join(" "));
}

function once(items: string[]): string[] {
  const counts = new Map<string, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return items.filter((item) => counts.get(item) === 1);
}

/** What was pasted, or null. `seen` is the train episodes that the evolver could have read. */
export function pastedText(before: Files, after: Files, seen: Trajectory[]): string | null {
  const paths = changedPaths(before, after).filter((path) => !MINED.includes(path));
  const added = wordsIn(paths.flatMap((path) => linesOnlyIn(after[path], before[path])).join("\n"));
  if (added.length === 0) return null;
  const [text, old] = [added, wordsIn(Object.values(before).join("\n"))].map(
    (words) => ` ${words.join(" ")} `,
  );
  const isNew = (phrase: string): boolean => text.includes(` ${phrase} `) && !old.includes(` ${phrase} `);
  const tasks = [...new Map(seen.map((trajectory) => [trajectory.taskId, trajectory])).values()];

  // Wording that several tasks share is not any one task's.
  const quotes = tasks.flatMap(({ prompt }) => {
    const words = wordsIn(prompt);
    return words.length < SHORTEST_QUOTE
      ? []
      : [...new Set(runsOf(words, Math.min(LONGEST_QUOTE, words.length)))];
  });
  const quote = once(quotes).find(isNew);
  if (quote) return `it quotes a train task ("${quote}")`;

  // Answers that many tasks share are labels, which a prompt may list.
  const answers = tasks.flatMap(({ expected }) => (expected === null ? [] : wordsIn(expected).join(" ")));
  const unique = once(answers);
  const pasted =
    unique.length < 0.7 * answers.length ? [] : unique.filter((answer) => answer.length > 2 && isNew(answer));
  return pasted.length > MAX_ANSWERS ? `it holds the answers of ${pasted.length} train tasks` : null;
}
