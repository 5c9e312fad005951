/** The copy of a harness that the user's program is given for one task, and which parts of it the program used. */
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Effect, Turn } from "../../core/types.ts";
import type { Task } from "../../tasks/environment.ts";
import { kindOf } from "../components.ts";
import { linesOnlyIn } from "../diff.ts";
import type { Files, Harness } from "../harness.ts";
import { READ } from "./usable.ts";

/** How a line starts that holds one task's solution. That task is never shown it. */
export const exampleOf = (prompt: string): string => `To ${JSON.stringify(prompt)}, reply: `;

/** The files less the lines that are examples of these tasks. */
export function withoutExamples(files: Files, tasks: { prompt: string }[]): Files {
  const starts = [...new Set(tasks.map(({ prompt }) => exampleOf(prompt)))];
  const isKept = (line: string): boolean => !starts.some((start) => line.startsWith(start));
  return Object.fromEntries(
    Object.entries(files).map(([path, text]) => [path, text.split("\n").filter(isKept).join("\n")]),
  );
}

export async function writeCopy(folder: string, { files, memory }: Harness, task: Task): Promise<void> {
  const own = memory.filter(({ from }) => from.includes(task.id)).map(({ name }) => `memory/${name}.md`);
  for (const inner of ["skills", "memory"]) await mkdir(join(folder, inner), { recursive: true });
  for (const [path, text] of Object.entries(withoutExamples(files, [task]))) {
    if (READ.includes(kindOf(path)) && !own.includes(path)) await writeFile(join(folder, path), text);
  }
}

/** A skill or memory has fired where a line of it, which neither prompt has, first shows in a request. */
export function pagesShown({ system, skills, memory }: Harness, prompt: string, turns: Turn[]): Effect[] {
  const pages = [
    ...skills.map(({ name, description, text }) => [`skills/${name}`, "load", `${description}\n${text}`]),
    ...memory.map(({ name, text }) => [`memory/${name}`, "recall", text]),
  ];
  // Each request repeats the one before, which need not be searched again.
  const news = turns.map(({ messages }, i) =>
    messages.filter(({ content }, j) => content !== turns[i - 1]?.messages[j]?.content),
  );
  return pages.flatMap(([processor, hook, text]) => {
    const lines = linesOnlyIn(text).filter((line) => !system.includes(line) && !prompt.includes(line));
    const turn = news.findIndex((messages) =>
      messages.some(({ content }) => lines.some((line) => content.includes(line))),
    );
    return turn < 0 ? [] : { processor, hook, turn };
  });
}
