/** The task sources, by the key that selects each under `tasks:`. */
import { z } from "zod";
import { Path } from "../core/paths.ts";
import { command } from "./command/source.ts";
import type { Environment } from "./environment.ts";
import { errands, MAX_ERRANDS } from "./errands/suite.ts";
import { tasksFile } from "./file.ts";
import { harbor } from "./harbor/source.ts";
import { openenv } from "./openenv/source.ts";
import { defineSource, type Source } from "./source.ts";

const count = z.int().positive();

const file = defineSource({
  settings: z.strictObject({ file: Path, verifier: z.literal("exact").default("exact") }),
  load: ({ file }) => tasksFile(file),
});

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

const SOURCES = { file, suite, harbor, openenv, command };
type Key = keyof typeof SOURCES;
export type TaskSettings = z.output<(typeof SOURCES)[Key]["settings"]>;

const keyOf = (settings: object): Key | undefined =>
  (Object.keys(SOURCES) as Key[]).find((key) => key in settings);

export const TaskSettings = z.looseObject({}).transform((given, context): TaskSettings => {
  const key = keyOf(given);
  const parsed = key && SOURCES[key].settings.safeParse(given);
  if (parsed?.success) return parsed.data;
  const issues = parsed?.error.issues ?? [
    { code: "custom", message: `give one of ${Object.keys(SOURCES).join(", ")}` },
  ];
  for (const issue of issues) context.issues.push({ ...issue, input: given } as z.core.$ZodRawIssue);
  return z.NEVER;
});

/** Where the tasks come from, for messages. */
export const nameOf = (settings: TaskSettings): string =>
  [(settings as Record<string, unknown>)[keyOf(settings) as Key]].flat().join(" ");

/** The caller closes the environment. */
export const loadTasks = (settings: TaskSettings): Promise<Environment> =>
  (SOURCES[keyOf(settings) as Key] as Source).load(settings);
