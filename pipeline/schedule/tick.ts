/** The process of one tick. Being new, it reads config, tasks and task modules afresh, and leaves no memory behind. */
import { InputError, messageOf } from "../../core/errors.ts";
import { runCampaign } from "../campaign.ts";
import { stopSignal } from "../cli/stop.ts";
import { loadConfig } from "../config.ts";
import type { CampaignEvent } from "../events.ts";

export interface TickOrder {
  path: string;
  overrides: string[];
  dir: string;
  /** The schedule's start, which checks everything and finishes a cycle under way, but begins none. */
  isStart: boolean;
}

/** `isRecorded` is false for a failure that came before the campaign could record it. */
export type TickResult = { cycles: number } | { error: string; isInput: boolean; isRecorded: boolean };

const { path, overrides, dir, isStart }: TickOrder = JSON.parse(process.argv[2]);
const signal = stopSignal();
// The scheduler has ended, or wants us to.
process.on("disconnect", () => process.emit("SIGTERM", "SIGTERM"));
if (!process.connected) process.exit(1);

const send = (message: CampaignEvent | TickResult, then = (): void => {}): unknown =>
  process.send?.(message, then);

async function tick(): Promise<TickResult> {
  let isRecorded = false;
  try {
    const config = await loadConfig(path, overrides);
    isRecorded = true;
    const end = isStart ? { isDone: async () => true } : { once: true };
    return { cycles: (await runCampaign(config, { dir, signal, onEvent: send, ...end })).length };
  } catch (error) {
    return { error: messageOf(error), isInput: error instanceof InputError, isRecorded };
  }
}

send(await tick(), () => process.exit());
