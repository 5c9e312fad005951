/** What the campaign's writer and its scheduler last said of themselves. Only their locks tell if they still live. */
import { rm } from "node:fs/promises";
import { busy, lockOf, type Role, readJson, stateOf, writeJson } from "../folder.ts";
import { isLocked, takeLock } from "./lock.ts";

export interface RunState {
  pid: number;
  /** A killed run leaves `running`. */
  state: "running" | "ended" | "stopped" | "budget" | "failed";
  /** The error, the spent cap, or while it runs what it waits for. */
  reason: string | null;
}

interface ScheduleState {
  pid: number;
  cron: string;
  timezone: string;
  /** An ISO time. */
  nextTick: string | null;
}

interface States {
  run: RunState;
  schedule: ScheduleState;
}

export interface Holder<State> {
  /** What the last holder left. */
  previous: State | null;
  /** Writes land in order. Null removes the file. */
  set(state: State | null): Promise<void>;
  release(): Promise<void>;
}

/** Takes a role for this process, or throws if another has it. */
export async function hold<R extends Role>(dir: string, role: R): Promise<Holder<States[R]>> {
  const free = await takeLock(lockOf(dir, role));
  if (!free) throw await busy(dir, role);
  const path = stateOf(dir, role);
  let writes = Promise.resolve();
  return {
    previous: await readJson<States[R]>(path).catch(() => null),
    set(state) {
      const write = writes.then(() => (state ? writeJson(path, state) : rm(path, { force: true })));
      writes = write.catch(() => {});
      return write;
    },
    release: () => writes.then(free),
  };
}

/** The lock is tried on both sides of the read, so that a holder which starts or ends meanwhile is not taken for dead. */
export async function observe<R extends Role>(
  dir: string,
  role: R,
): Promise<{ state: States[R] | null; isAlive: boolean }> {
  const wasAlive = isLocked(lockOf(dir, role));
  const state = await readJson<States[R]>(stateOf(dir, role));
  return { state, isAlive: wasAlive || isLocked(lockOf(dir, role)) };
}

/** A scheduler that was killed is old news once someone runs the campaign in another way. */
export async function forgetDeadSchedule(dir: string): Promise<void> {
  if (!isLocked(lockOf(dir, "schedule"))) await rm(stateOf(dir, "schedule"), { force: true });
}
