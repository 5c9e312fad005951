/** Loads a module that exports `defineEnvironment(...)`, and checks what it gives. */
import { z } from "zod";
import { InputError, messageOf } from "../../core/errors.ts";
import type { Entry } from "../own/entry.ts";
import { RewardRange } from "../source.ts";
import { splitOfLabel } from "../splits.ts";
import type { EnvironmentDefinition } from "./define.ts";
import { importModule } from "./import.ts";

export interface LoadedModule {
  definition: EnvironmentDefinition;
  version: string;
  /** Undefined if it leaves the tasks to a file. */
  entries(): Promise<Entry[] | undefined>;
}

const callable = (message: string): z.ZodType => z.custom((value) => typeof value === "function", message);

const Definition = z.strictObject(
  {
    tasks: z.unknown().optional(),
    start: callable("give a function, in the default export"),
    rewardRange: RewardRange.optional(),
    concurrency: z.int().positive().optional(),
    close: callable("give a function").optional(),
  },
  {
    error: ({ code }) =>
      code === "invalid_type" ? "its default export must be defineEnvironment({...})" : undefined,
  },
);

const Tasks = z.array(
  z.looseObject({
    prompt: z.string().trim().min(1),
    id: z.union([z.string(), z.number()]).optional(),
    split: z.string().optional(),
  }),
);

function checked<T>(schema: z.ZodType<T>, value: unknown, path: string, root: string[] = []): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const [issue] = error.issues;
  const key = z.core.toDotPath([...root, ...issue.path]);
  throw new InputError(`${path}: ${key && `${key}: `}${issue.message}`);
}

function entryOf(data: z.output<typeof Tasks>[number], place: string): Entry {
  try {
    JSON.stringify(structuredClone(data));
  } catch (error) {
    throw new InputError(`${place}: a task holds only plain data: ${messageOf(error)}`);
  }
  const { id = "", prompt, split } = data;
  const answer = data.answer ?? "";
  const nested = typeof answer === "object";
  const text = nested ? JSON.stringify(answer) : String(answer).trim();
  return { place, data, id: String(id), prompt, answer: text, nested, split: splitOfLabel(split, place) };
}

export async function loadDefinition(path: string): Promise<LoadedModule> {
  const { exported, version } = await importModule(path);
  checked(Definition, exported, path);
  const definition = exported as EnvironmentDefinition;
  async function entries(): Promise<Entry[] | undefined> {
    if (definition.tasks === undefined) return undefined;
    let tasks: unknown;
    try {
      tasks = await (typeof definition.tasks === "function" ? definition.tasks() : definition.tasks);
    } catch (error) {
      throw new InputError(`${path}: tasks: ${messageOf(error)}`);
    }
    return checked(Tasks, tasks, path, ["tasks"]).map((task, i) => entryOf(task, `${path}, tasks[${i}]`));
  }
  return { definition, version, entries };
}
