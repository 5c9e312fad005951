/** Tasks from a file with the columns prompt and answer, and optionally id and split. */
import { InputError } from "../core/errors.ts";
import { hashOf, randomOf } from "../core/random.ts";
import type { Split } from "../core/types.ts";
import type { Environment, Task, Verdict } from "./environment.ts";
import { readRows } from "./rows.ts";
import { toolbox } from "./tools.ts";

const SPLIT_NAMES = new Map<string, Split>([
  ["train", "train"],
  ["training", "train"],
  ["validation", "validation"],
  ["valid", "validation"],
  ["val", "validation"],
  ["dev", "validation"],
  ["test", "test"],
]);

/** 60% train, 20% validation, 20% test. It depends on the prompt alone, so adding tasks moves none. */
function splitByHash(prompt: string): Split {
  const draw = randomOf("split", prompt)();
  return draw < 0.6 ? "train" : draw < 0.8 ? "validation" : "test";
}

/** The reply is the answer, apart from the white space around it. */
function exact(reply: string | null, expected: string): Verdict {
  const success = reply?.trim() === expected;
  return { reward: Number(success), success, expected };
}

export async function tasksFile(path: string): Promise<Environment> {
  const byId = new Map<string, { task: Task; answer: string; line: number }>();
  const byPrompt = new Map<string, { split: Split; line: number }>();
  for (const { line, cells } of await readRows(path, ["prompt", "answer"])) {
    const fault = (cause: string): InputError => new InputError(`${path}, line ${line}: ${cause}`);
    const [prompt, answer, label, name] = ["prompt", "answer", "split", "id"].map(
      (key) => cells[key]?.trim() ?? "",
    );
    if (!prompt || !answer)
      throw fault(`the ${prompt ? "answer" : "prompt"} is missing, or is not text or a number.`);
    const split = label
      ? SPLIT_NAMES.get(label.toLowerCase())
      : (byPrompt.get(prompt)?.split ?? splitByHash(prompt));
    if (!split) throw fault(`the split "${label}" is not train, validation or test.`);
    const twin = byPrompt.get(prompt);
    if (twin && twin.split !== split) {
      throw fault(
        `this ${split} prompt is also in the ${twin.split} split, on line ${twin.line}. Remove one of them.`,
      );
    }
    const id = name || hashOf(prompt).slice(0, 12);
    const known = byId.get(id);
    if (known && (known.task.prompt !== prompt || known.answer !== answer)) {
      throw fault(
        `line ${known.line} has the same ${name ? `id "${id}" for another task` : "prompt with another answer"}.`,
      );
    }
    byPrompt.set(prompt, { split, line });
    byId.set(id, { task: { id, prompt, split }, answer, line });
  }
  const rows = [...byId.values()];
  return {
    tasks: rows.map(({ task }) => task),
    fingerprint: hashOf(rows.map(({ task, answer }) => [task, answer])),
    start: ({ id }) => ({ ...toolbox([]), verify: (reply) => exact(reply, byId.get(id)?.answer as string) }),
  };
}
