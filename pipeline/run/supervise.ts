/** Around a run: holds the folder, records how the run ends, and tells the hook. */
import { BudgetSpent, InputError, messageOf, Stopped } from "../../core/errors.ts";
import { redact } from "../../core/secrets.ts";
import { spentIn } from "../budget/caps.ts";
import type { Config } from "../config.ts";
import type { Listener } from "../events.ts";
import { readManifest } from "../folder.ts";
import { Notices } from "./notices.ts";
import { forgetDeadSchedule, type Holder, hold, type RunState } from "./state.ts";

interface Supervision {
  /** Absolute. */
  dir: string;
  hook: Config["hook"];
  /** Values that no recorded error may show. */
  secrets?: string[];
  emit: Listener;
  signal: AbortSignal;
  /** Nobody is there to read a refusal of the inputs, so it is a failure like any other. */
  isUnattended?: boolean;
}

export interface Run {
  emit: Listener;
  notices: Notices;
  /** Call it once the inputs have passed, and before the first write. */
  begin(): Promise<void>;
}

function endingOf(error: unknown): RunState["state"] {
  if (error instanceof Stopped) return "stopped";
  return error instanceof BudgetSpent ? "budget" : "failed";
}

export async function supervise<T>(supervision: Supervision, action: (run: Run) => Promise<T>): Promise<T> {
  const { dir, hook, secrets = [], signal, isUnattended } = supervision;
  const notices = new Notices(dir, hook, supervision.emit, signal);
  let holder: Holder<RunState> | undefined;
  let hasBegun = false;
  const set = async (state: RunState["state"], reason: string | null = null): Promise<void> =>
    holder?.set({ pid: process.pid, state, reason });
  // A disk that cannot take these will fail the run by itself.
  const onAbort = (): unknown => set("stopped").catch(() => {});
  const emit: Listener = (event) => {
    if (event.type === "waiting" && !signal.aborted) set("running", event.reason).catch(() => {});
    supervision.emit(event);
  };

  async function take(): Promise<void> {
    holder ??= await hold(dir, "run");
    await set("running");
  }

  async function begin(): Promise<void> {
    if (!holder) {
      await take();
      if (await readManifest(dir))
        throw new InputError(`Another process has just begun a campaign in ${dir}.`);
    }
    const previous = holder?.previous;
    if (previous?.state === "running")
      await notices.post("failed", `The run of process ${previous.pid} was killed.`);
    await forgetDeadSchedule(dir);
    hasBegun = true;
  }

  async function fail(error: unknown): Promise<void> {
    if (!hasBegun && error instanceof InputError && !isUnattended) return holder?.set(holder.previous);
    if (!holder && hook) await take();
    if (!holder) return;
    const state = endingOf(error);
    if (state === "stopped") return set(state);
    const reason = redact(messageOf(error), secrets);
    // A schedule meets the same obstacle at every tick.
    if (holder.previous?.reason !== reason) await notices.post(state === "budget" ? state : "failed", reason);
    await set(state, reason);
    await notices.deliver();
  }

  // A new folder is not made until the inputs have passed. An old one is taken first: connecting may reload its server.
  if (await readManifest(dir)) holder = await hold(dir, "run");
  signal.addEventListener("abort", onAbort);
  try {
    if (holder) await take();
    const result = await action({ emit, notices, begin });
    await set("ended");
    return result;
  } catch (thrown) {
    const error = signal.aborted ? new Stopped() : (spentIn(thrown) ?? thrown);
    await fail(error).catch((cause) =>
      emit({ type: "note", text: `Cannot record the failure: ${messageOf(cause)}` }),
    );
    throw error;
  } finally {
    signal.removeEventListener("abort", onAbort);
    await holder?.release();
  }
}
