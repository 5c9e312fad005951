/** Runs another program, and leaves none of its processes behind, however it or we end. */
import { appendFileSync } from "node:fs";
import { execa } from "execa";

export interface ProgramOptions {
  cwd: string;
  /** All of its environment. */
  env: Record<string, string | undefined>;
  input: string;
  /** In seconds. */
  timeout: number;
  /** A file that both its streams are added to as they come. */
  log?: string;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const KEPT_CHARACTERS = 20_000;

/** `errors` is the end of its standard error, or with a log of both streams, or why it could not start. */
export async function runProgram(
  [program, ...args]: string[],
  { timeout, log, ...options }: ProgramOptions,
): Promise<{ timedOut: boolean; exitCode?: number; errors: string }> {
  // It leads a process group of its own, which can be killed as one.
  const child = execa(program, args, {
    ...options,
    extendEnv: false,
    detached: true,
    reject: false,
    stdout: log ? "pipe" : "ignore",
    buffer: false,
  });
  let [errors, timedOut] = ["", false];
  const streams = [child.stderr, child.stdout].filter((stream) => stream != null);
  for (const stream of streams) {
    stream.setEncoding("utf8").on("data", (text) => {
      errors = (errors + text).slice(-KEPT_CHARACTERS);
      if (log) appendFileSync(log, text);
    });
  }
  function kill(): void {
    try {
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {
      // The group is gone already, or this is Windows, which has none.
      child.kill("SIGKILL");
    }
  }
  function leave(signal: NodeJS.Signals): void {
    kill();
    if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
  }
  const timer = setTimeout(() => {
    timedOut = true;
    kill();
    for (const stream of streams) stream.destroy();
  }, 1000 * timeout);
  child.once("exit", kill);
  process.once("exit", kill);
  for (const signal of SIGNALS) process.once(signal, leave);
  const { exitCode, originalMessage } = await child;
  clearTimeout(timer);
  process.off("exit", kill);
  for (const signal of SIGNALS) process.off(signal, leave);
  return { timedOut, exitCode, errors: errors || (originalMessage ?? "") };
}

/** Runs a program of the user's own, in our environment, and throws its last output unless it succeeds. */
export async function runCommand(
  command: string[],
  variables: Record<string, string>,
  timeout: number,
  log: string,
): Promise<void> {
  const env = { ...process.env, ...variables };
  const { timedOut, exitCode, errors } = await runProgram(command, {
    cwd: process.cwd(),
    env,
    input: "",
    timeout,
    log,
  });
  if (!timedOut && exitCode === 0) return;
  const cause = timedOut ? `ran for more than ${timeout} s` : `ended with code ${exitCode ?? "none"}`;
  throw new Error(`${command[0]} ${cause}:\n${errors.slice(-2000).trim()}\nAll its output is in ${log}.`);
}
