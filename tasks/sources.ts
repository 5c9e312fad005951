/** The task sources, by the key that selects each under `tasks:`. */
import { z } from "zod";
import { chosenBy } from "../core/schemas.ts";
import { command } from "./command/source.ts";
import type { Environment } from "./environment.ts";
import { errands, MAX_ERRANDS } from "./errands/suite.ts";
import { harbor } from "./harbor/source.ts";
import { openenv } from "./openenv/source.ts";
import { own } from "./own/source.ts";
import { settleTasks } from "./settle.ts";
import { defineSource, keyIn, type Source } from "./source.ts";

const count = z.int().positive();

const suite = defineSource({
  settings: z
    .strictObject({
      suite: z.literal("errands"),
      seed: z.int().default(0),
      train: count.default(600),
      validation: count.default(96),
      test: count.default(144),
    })
    .refine((sizes) => sizes.train + sizes.validation + sizes.test <= MAX_ERRANDS, {
      error: `the suite has at most ${MAX_ERRANDS} tasks`,
    }),
  load: async (settings) => errands(settings),
});

const SOURCES = { file: own, module: own, suite, harbor, openenv, command };
type Key = keyof typeof SOURCES;

const KINDS = [...new Set(Object.values(SOURCES))].map(({ settings }) => settings);

export const TaskSettings = chosenBy(KINDS, (given) => {
  const key = keyIn(SOURCES, given);
  return key ? SOURCES[key].settings : `give one of ${Object.keys(SOURCES).join(", ")}`;
});
export type TaskSettings = z.output<typeof TaskSettings>;

const keyOf = (settings: TaskSettings): Key => keyIn(SOURCES, settings) as Key;

/** Where the tasks come from, for messages. */
export function nameOf(settings: TaskSettings): string {
  const value = (settings as Record<Key, unknown>)[keyOf(settings)];
  return typeof value === "object"
    ? Object.values(value as object)
        .flat()
        .join(" ")
    : String(value);
}

/** Every task has a version and an id of its own, and no prompt is in two splits. The caller closes the environment. */
export async function loadTasks(settings: TaskSettings): Promise<Environment> {
  const environment = await (SOURCES[keyOf(settings)] as Source).load(settings);
  try {
    settleTasks(environment, nameOf(settings));
  } catch (error) {
    await environment.close?.();
    throw error;
  }
  return environment;
}
