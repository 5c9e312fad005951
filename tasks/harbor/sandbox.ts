/** What Docker and bubblewrap both provide. */
import { type ProgramResult, runProgram } from "../../core/process.ts";
import type { HarborTask } from "./folder.ts";
import type { Shell } from "./shell.ts";

/** The files and processes of one episode. */
export interface Box {
  shell: Shell;
  /**
   * Ends the agent's part. The new shell has the agent's files, the folder `tests` as /tests and an empty
   * /logs/verifier, and no process of the agent can see it or those two folders.
   */
  examine(tests: string): Promise<Shell>;
  close(): Promise<void>;
}

/** `scratch` is an empty private folder, which the caller removes. A `solution` folder appears as /solution. */
export type OpenBox = (scratch: string, solution?: string) => Promise<Box>;

export interface Sandbox {
  name: "docker" | "bubblewrap";
  /** Why it does not work on this machine. */
  fault(): Promise<string | undefined>;
  /** Throws why the task cannot run in it. */
  plan(task: HarborTask): Promise<OpenBox>;
}

/** Runs one of this machine's own tools. */
export const onHost = (command: string[], timeout = 600): Promise<ProgramResult> =>
  runProgram(command, { cwd: process.cwd(), env: process.env, input: "", timeout, capture: 2 ** 20 });
