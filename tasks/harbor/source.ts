/** Harbor task folders. The agent gets a shell in a sandbox, and the task's own tests score it in another. */

import { z } from "zod";
import { Path } from "../../core/paths.ts";
import { SPLITS } from "../../core/types.ts";
import { defineSource } from "../source.ts";

const Settings = z.strictObject({
  harbor: Path,
  /** The split that each other value of `metadata.split` stands for. Null says that it names none. */
  splits: z.record(z.string(), z.enum(SPLITS).nullable()).optional(),
  sandbox: z.enum(["auto", "docker", "bubblewrap"]).default("auto"),
  network: z.enum(["none", "tests", "all"]).default("none"),
  /** Runs each task's solution first, and refuses those that it fails. */
  checkSolutions: z.boolean().optional(),
  /** Seconds for one command. */
  timeout: z.number().positive().default(300),
  concurrency: z.int().positive().default(8),
});

export type HarborSettings = z.output<typeof Settings>;

export const harbor = defineSource({
  settings: Settings,
  load: async (settings) => (await import("./load.ts")).loadHarbor(settings),
});
