/** Runs another program, and leaves none of its processes behind, however it or we end. */
import { execa } from "execa";

export interface ProgramOptions {
  cwd: string;
  /** All of its environment. */
  env: Record<string, string | undefined>;
  input: string;
  /** In seconds. */
  timeout: number;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const KEPT_CHARACTERS = 20_000;

/** `errors` is the end of its standard error, or why it could not start. */
export async function runProgram(
  [program, ...args]: string[],
  { timeout, ...options }: ProgramOptions,
): Promise<{ timedOut: boolean; exitCode?: number; errors: string }> {
  // It leads a process group of its own, which can be killed as one.
  const child = execa(program, args, {
    ...options,
    extendEnv: false,
    detached: true,
    reject: false,
    stdout: "ignore",
    buffer: false,
  });
  let [errors, timedOut] = ["", false];
  child.stderr.setEncoding("utf8").on("data", (text) => {
    errors = (errors + text).slice(-KEPT_CHARACTERS);
  });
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
    child.stderr.destroy();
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
