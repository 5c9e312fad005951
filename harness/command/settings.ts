import { z } from "zod";
import { Path, Program } from "../../core/paths.ts";
import { VariableName } from "../../core/variables.ts";

export const AgentSettings = z.strictObject({
  /** The program and its arguments. No shell reads them. */
  command: Program,
  /** The default is an empty folder of the episode's own. */
  cwd: Path.optional(),
  /** Variables to pass on, besides those that any program needs. */
  env: z.array(VariableName).default([]),
  /** What it prints, or for a program that prints much else, the model's last reply. */
  answer: z.enum(["stdout", "reply"]).default("stdout"),
  /** Seconds for one episode. */
  timeout: z.number().positive().max(86_400).default(1800),
  /** Copies of the program that run at once. */
  concurrency: z.int().positive().max(1024).default(8),
  /**
   * Evolution may add processors. They act at our endpoint, so their gain does not leave with the files. The default is
   * true only for the embedded model, which is too small to follow a prompt.
   */
  processors: z.boolean().optional(),
});

export type AgentSettings = z.output<typeof AgentSettings>;
