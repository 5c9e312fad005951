/** One cycle per tick of a cron expression. Ticks that pass during a cycle, or while no scheduler runs, are skipped. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { extname, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Cron } from "croner";
import { InputError, messageOf, Stopped } from "../../core/errors.ts";
import { loadConfig } from "../config.ts";
import type { CampaignEvent, Listener } from "../events.ts";
import { hold } from "../run/state.ts";
import { supervise } from "../run/supervise.ts";
import { readSavedConfig } from "../saved-config.ts";
import type { TickOrder, TickResult } from "./tick.ts";
import { localTime } from "./time.ts";

export interface ScheduleOptions {
  dir: string;
  /** Five fields, or six with seconds first. */
  cron: string;
  /** An IANA name. The default is this machine's. */
  timezone?: string;
  /** As for `loadConfig`. */
  overrides?: string[];
  /** Ends once this cycle exists. Without it, only `signal` ends the schedule. */
  cycles?: number;
  onEvent?: Listener;
  signal?: AbortSignal;
}

/** Timers stand still while a machine sleeps, so the clock is read again this often. */
const NAP_MS = 30_000;

function cronOf(pattern: string, timezone: string): Cron {
  try {
    new Intl.DateTimeFormat("en", { timeZone: timezone });
  } catch {
    throw new InputError(`"${timezone}" is no time zone. Give one like UTC or Europe/Berlin.`);
  }
  try {
    const cron = new Cron(pattern, { timezone });
    if (!cron.nextRun()) throw new Error("it has no time in the future");
    return cron;
  } catch (error) {
    throw new InputError(`The cron expression "${pattern}" cannot be used: ${messageOf(error)}`);
  }
}

async function runTick(order: TickOrder, emit: Listener, signal: AbortSignal): Promise<TickResult> {
  signal.throwIfAborted();
  const child = fork(new URL(`tick${extname(import.meta.url)}`, import.meta.url), [JSON.stringify(order)]);
  let result: TickResult | undefined;
  child.on("message", (message: CampaignEvent | TickResult) => {
    if ("type" in message) emit(message);
    else result = message;
  });
  const stop = (): unknown => child.connected && child.disconnect();
  signal.addEventListener("abort", stop);
  const [[code, killer]] = await Promise.all([once(child, "exit"), once(child, "disconnect")]).finally(() =>
    signal.removeEventListener("abort", stop),
  );
  signal.throwIfAborted();
  const error = `The cycle's process ${killer ? `was killed by ${killer}` : `ended with code ${code}`}.`;
  return result ?? { error, isInput: false, isRecorded: false };
}

/** Rejects with an InputError if the campaign cannot start, and with Stopped on `signal`. A failed tick ends nothing. */
export async function scheduleCampaign(path: string, options: ScheduleOptions): Promise<void> {
  const { timezone = Intl.DateTimeFormat().resolvedOptions().timeZone, overrides = [] } = options;
  const {
    onEvent: emit = () => {},
    signal = new AbortController().signal,
    cycles: last = Number.POSITIVE_INFINITY,
  } = options;
  const [dir, cron] = [resolve(options.dir), cronOf(options.cron, timezone)];
  const first = await loadConfig(path, overrides);
  const note = (text: string): void => emit({ type: "note", text });
  const holder = await hold(dir, "schedule");
  const announce = (nextTick: Date | null): Promise<void> =>
    holder.set({ pid: process.pid, cron: options.cron, timezone, nextTick: nextTick?.toISOString() ?? null });

  /** Gives whether the schedule is at its end. */
  async function tick(isStart: boolean): Promise<boolean> {
    await announce(null);
    const result = await runTick({ path: resolve(path), overrides, dir, isStart }, emit, signal);
    if ("cycles" in result) return result.cycles > last;
    if (isStart && result.isInput) throw new InputError(result.error);
    note(`no cycle finished: ${result.error}`);
    if (result.isRecorded) return false;
    const { hook } = (await readSavedConfig(dir).catch(() => null)) ?? first;
    // It rejects with the failure that it has recorded.
    await supervise({ dir, hook, emit, signal }, () => Promise.reject(new Error(result.error))).catch(
      () => {},
    );
    return false;
  }

  try {
    for (let isOver = await tick(true); !isOver; isOver = await tick(false)) {
      const next = cron.nextRun();
      if (!next) return;
      await announce(next);
      note(`next tick: ${localTime(next, timezone)}`);
      while (Date.now() < +next) await sleep(Math.min(NAP_MS, +next - Date.now()), null, { signal });
    }
  } catch (error) {
    throw signal.aborted ? new Stopped() : error;
  } finally {
    await holder.set(null).finally(holder.release);
  }
}
