/** One episode of a Harbor task: the shell tool, and then the tests. */

import { existsSync } from "node:fs";
import { chmod, cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { scratchFolder } from "../../core/watchdog.ts";
import type { Session, ToolResult, Verdict } from "../environment.ts";
import { tool, toolbox } from "../tools.ts";
import type { HarborTask } from "./folder.ts";
import { readReward } from "./reward.ts";
import { type Box, type OpenBox, onHost } from "./sandbox.ts";

const SOLUTION_SECONDS = 3600;
const Command = z.object({ command: z.string().refine((text) => !text.includes("\0"), "it holds a NUL") });

interface Trial {
  box: Box;
  verify(): Promise<Verdict>;
  close(): Promise<void>;
}

async function openTrial(task: HarborTask, open: OpenBox, solved = false): Promise<Trial> {
  const scratch = scratchFolder("harbor");
  async function stage(name: string, script: string): Promise<string> {
    await cp(join(task.folder, name), join(scratch, name), { recursive: true, dereference: true });
    await chmod(join(scratch, name, script), 0o755);
    return join(scratch, name);
  }
  async function remove(): Promise<void> {
    // Unlike ours, these cope with folders that the agent locked, or nested past the longest path.
    await rm(scratch, { recursive: true, force: true }).catch(() =>
      onHost(["sh", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', scratch]),
    );
  }
  let box: Box;
  try {
    box = await open(scratch, solved ? await stage("solution", "solve.sh") : undefined);
  } catch (error) {
    await remove();
    throw error;
  }
  return {
    box,
    async verify() {
      const shell = await box.examine(await stage("tests", "test.sh"));
      const seconds = task.config.verifier.timeout_sec;
      const { output, exitCode } = await shell.run("/tests/test.sh", seconds, task.variables.tests);
      const said = output.slice(-1000).trim();
      if (exitCode === undefined)
        throw new Error(`The tests did not end within ${seconds} s.\n${said}`.trim());
      await shell.endProcesses();
      const reward = await readReward(shell, `${said}\n[exit code ${exitCode}]`.trim());
      return { reward, success: reward >= 1, ...(reward < 1 && said && { feedback: said }) };
    },
    close: () => box.close().finally(remove),
  };
}

export async function startEpisode(task: HarborTask, open: OpenBox, timeout: number): Promise<Session> {
  const { box, verify, close } = await openTrial(task, open);
  // Only the commands' time counts: a model's depends on how many episodes share it.
  let left = task.config.agent.timeout_sec;
  async function run({ command }: z.output<typeof Command>): Promise<ToolResult> {
    const [seconds, began] = [Math.min(timeout, left), performance.now()];
    const { output, exitCode } = await box.shell.run(command, seconds, task.variables.agent);
    left -= exitCode === undefined ? seconds : (performance.now() - began) / 1000;
    const failure = !box.shell.alive ? "the sandbox has ended" : "out of time: all your processes were ended";
    const note = exitCode === 0 ? "" : `[${exitCode === undefined ? failure : `exit code ${exitCode}`}]`;
    const text = [output.trimEnd(), note].filter(Boolean).join("\n") || "[no output]";
    return { text, error: exitCode !== 0, done: left <= 0 || !box.shell.alive };
  }
  // The sandbox takes one command at a time, whatever an agent of the user's own sends.
  let last: Promise<unknown> = Promise.resolve();
  function inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = last.then(work, work);
    last = result;
    return result;
  }
  const description = "run a bash command in a new shell; files and background processes stay";
  const shell = tool("shell", description, Command, (args) => inTurn(() => run(args)));
  return { ...toolbox([shell]), verify: () => inTurn(verify), close };
}

/** Throws unless the task's own solution, if it has one, gets the full reward. */
export async function checkSolution(task: HarborTask, open: OpenBox): Promise<void> {
  if (!existsSync(join(task.folder, "solution/solve.sh"))) return;
  const { box, verify, close } = await openTrial(task, open, true);
  try {
    const seconds = Math.min(task.config.agent.timeout_sec, SOLUTION_SECONDS);
    const { output } = await box.shell.run("/solution/solve.sh", seconds, task.variables.solution);
    const { reward, feedback = "" } = await verify();
    const said = `${output}\n${feedback}`.replace(/\s+/g, " ").slice(-300);
    if (reward < 1) throw new Error(`its own solution scores ${reward} here. ${said.trim()}`.trim());
  } finally {
    await close();
  }
}
