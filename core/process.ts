/** Runs other programs, hundreds at once if need be, and leaves none of their processes behind, however they or we end. */

import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { execa } from "execa";
import { redact } from "./secrets.ts";
import { keysAmong } from "./variables.ts";
import { watchGroup } from "./watchdog.ts";

export interface StartOptions {
  cwd: string;
  /** All of its environment. */
  env: Record<string, string | undefined>;
  uid?: number;
  gid?: number;
}

export interface Child {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Settles once its output has been read. `failure` says why it could not start. */
  ended: Promise<{ exitCode?: number; failure?: string }>;
  /** Ends it with its process group, and on Linux with its descendants in other groups. */
  kill(): void;
  /** Ends its input, and kills it unless it has ended within `seconds`. */
  close(seconds: number): Promise<void>;
}

export interface ProgramOptions extends StartOptions {
  input: string;
  /** In seconds. */
  timeout: number;
  /** Gets each line of both its streams. */
  onLine?(line: string): void;
  /** Keeps this many characters from the end of its standard output, as `output`. */
  capture?: number;
  /** Ends it early. That is no time-out, and it has no exit code then. */
  signal?: AbortSignal;
}

export interface ProgramResult {
  timedOut: boolean;
  exitCode?: number;
  /** The end of its standard error, or why it could not start. */
  errors: string;
  output: string;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const KEPT_CHARACTERS = 20_000;
/** How long a daemon that it left behind may hold its streams open. */
const LINGER_MS = 1000;
/** A longer timer would fire at once. */
export const timerMs = (seconds: number): number => Math.min(1000 * seconds, 2 ** 31 - 1);

const running = new Set<Child>();

function killAll(): void {
  for (const child of running) child.kill();
}

function leave(signal: NodeJS.Signals): void {
  killAll();
  if (process.listenerCount(signal) > 1) return;
  process.off(signal, leave);
  process.kill(process.pid, signal);
}

/** Ours come first, so that `leave` also counts listeners that are called once. */
function listen(how: "prependListener" | "off"): void {
  process[how]("exit", killAll);
  for (const signal of SIGNALS) process[how](signal, leave);
}

function descendants(pid: number): number[] {
  try {
    return readdirSync(`/proc/${pid}/task`)
      .flatMap((thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").match(/\d+/g) ?? [])
      .flatMap((child) => [Number(child), ...descendants(Number(child))]);
  } catch {
    // It has just ended, or this system has no /proc.
    return [];
  }
}

function stop(target: number): void {
  try {
    process.kill(target, "SIGKILL");
  } catch {
    // It is gone already, or there is no such group.
  }
}

/** For a program that is talked to. */
export function startProgram([program, ...args]: string[], { cwd, env, uid, gid }: StartOptions): Child {
  // It leads a process group of its own, which can be killed as one.
  const spawned = execa(program, args, {
    cwd,
    env,
    uid,
    gid,
    extendEnv: false,
    detached: true,
    reject: false,
    buffer: false,
  });
  const { stdin, stdout, stderr, pid } = spawned;
  const child: Child = {
    stdin,
    stdout,
    stderr,
    ended: spawned.then(({ exitCode, originalMessage }) => ({
      exitCode,
      failure: pid === undefined ? originalMessage : undefined,
    })),
    kill() {
      if (!pid || !running.has(child)) return;
      for (const member of [pid, ...descendants(pid)]) [-member, member].forEach(stop);
    },
    async close(seconds) {
      stdin.end();
      const timer = setTimeout(child.kill, timerMs(seconds));
      await child.ended;
      clearTimeout(timer);
    },
  };
  if (pid === undefined) return child;
  if (running.add(child).size === 1) listen("prependListener");
  const unwatch = watchGroup(pid);
  spawned.once("exit", () => {
    stop(-pid);
    unwatch();
    running.delete(child);
    if (running.size === 0) listen("off");
    // The immediate comes after a read of what is in the pipes, however late the timer is.
    const release = (): unknown => setImmediate(() => [stdout.destroy(), stderr.destroy()]);
    const timer = setTimeout(release, LINGER_MS);
    spawned.once("close", () => clearTimeout(timer));
  });
  return child;
}

export async function runProgram(
  command: string[],
  { input, timeout, onLine, capture, signal, ...options }: ProgramOptions,
): Promise<ProgramResult> {
  let [errors, output, timedOut] = ["", "", false];
  if (signal?.aborted) return { timedOut, errors, output };
  const child = startProgram(command, options);
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    errors = (errors + text).slice(-KEPT_CHARACTERS);
  });
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    if (capture) output = (output + text).slice(-capture);
  });
  if (onLine) for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", onLine);
  child.stdin.end(input);
  const timer = setTimeout(() => {
    timedOut = true;
    child.kill();
  }, timerMs(timeout));
  signal?.addEventListener("abort", child.kill);
  const { exitCode, failure } = await child.ended;
  clearTimeout(timer);
  signal?.removeEventListener("abort", child.kill);
  return { timedOut, exitCode, errors: failure ?? errors, output };
}

/** Why a program did not succeed, in words that follow its name, or null. */
export function failureOf({ timedOut, exitCode }: ProgramResult, timeout: number): string | null {
  if (timedOut) return `ran for more than ${timeout} s`;
  return exitCode === 0 ? null : `ended with code ${exitCode ?? "none"}`;
}

/**
 * Runs a program of the user's own, in our environment, and throws its last output unless it succeeds.
 * The log shows no key: none of `secrets`, and no variable that is named like one.
 */
export async function runCommand(
  command: string[],
  variables: Record<string, string>,
  timeout: number,
  log: string,
  secrets: string[] = [],
): Promise<void> {
  const env = { ...process.env, ...variables };
  const hidden = [...secrets, ...keysAmong(Object.keys(env))].flatMap((key) => key.split(/\r?\n/));
  let tail = "";
  function onLine(line: string): void {
    const text = `${redact(line, hidden)}\n`;
    appendFileSync(log, text);
    tail = (tail + text).slice(-2000);
  }
  const result = await runProgram(command, { cwd: process.cwd(), env, input: "", timeout, onLine });
  const cause = failureOf(result, timeout);
  if (cause)
    throw new Error(
      `${command[0]} ${cause}:\n${(tail || result.errors).trim()}\nAll its output is in ${log}.`,
    );
}
