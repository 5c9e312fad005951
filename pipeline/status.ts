/** Where a campaign stands, read from its folder alone. */
import { ReplayBuffer } from "../buffer/buffer.ts";
import { InputError } from "../core/errors.ts";
import type { CycleRecord } from "../core/types.ts";
import { type Outlook, outlookOf } from "./budget/outlook.ts";
import { type Manifest, readManifest } from "./folder.ts";
import { waitingCandidate } from "./pause.ts";
import { observe } from "./run/state.ts";
import { readSavedConfig } from "./saved-config.ts";
import { readUsage, type Usage } from "./usage.ts";

interface Standing {
  state: "running" | "waiting" | "killed" | "stopped" | "failed" | "finished";
  waitingFor?: "approval" | "tick" | "budget" | "workers";
  /** The error of a failed run, or the cause of a wait. */
  reason?: string | null;
}

export interface CampaignStatus extends Standing, Outlook {
  mode: string;
  /** How many cycles the last run was asked for, after cycle 0. Null while it runs to a number of tokens. */
  planned: number | null;
  trajectories: number;
  cycles: CycleRecord[];
  /** The id of the candidate that waits for approval. */
  waiting: string | null;
  /** While a scheduler lives. `nextTick` is an ISO time, and null during a tick. */
  schedule: { cron: string; timezone: string; nextTick: string | null } | null;
  usage: Usage[];
}

export function readCycles(buffer: ReplayBuffer): Promise<CycleRecord[]> {
  return buffer.query<CycleRecord>(
    `SELECT cycle, harness_version AS harnessVersion, model_version AS modelVersion, best_model_version AS bestModelVersion,
       train_reward AS trainReward,
       test_reward AS testReward, test_success AS testSuccess, test_errors AS testErrors,
       harness_note AS harnessNote,
       model_note AS modelNote, tokens, seconds
     FROM cycles ORDER BY cycle`,
  );
}

/** Opens a folder's buffer for as long as `use` runs. */
export async function reading<T>(dir: string, use: (buffer: ReplayBuffer) => Promise<T>): Promise<T> {
  const buffer = await ReplayBuffer.open(dir);
  try {
    return await use(buffer);
  } finally {
    await buffer.close();
  }
}

/** Like `reading`, for a folder that must hold a campaign. */
export async function withCampaign<T>(
  dir: string,
  use: (buffer: ReplayBuffer, manifest: Manifest) => Promise<T>,
): Promise<T> {
  const manifest = await readManifest(dir);
  if (!manifest)
    throw new InputError(`${dir} holds no campaign. Start one with coevo run, or give another --dir.`);
  return reading(dir, (buffer) => use(buffer, manifest));
}

/** What the writer's own record says, where it says more than the buffer does. */
async function standingOfRun(dir: string): Promise<Standing | null> {
  const { state: run, isAlive } = await observe(dir, "run");
  const reason = run?.reason;
  switch (run?.state) {
    case "running":
      if (!isAlive) return { state: "killed" };
      return reason ? { state: "waiting", waitingFor: "workers", reason } : { state: "running" };
    case "failed":
      return { state: "failed", reason };
    case "budget":
      return { state: "waiting", waitingFor: "budget", reason };
    default:
      return null;
  }
}

export function campaignStatus(dir: string): Promise<CampaignStatus> {
  return withCampaign(dir, async (buffer, { cycles: planned, fixed }) => {
    const ofRun = await standingOfRun(dir);
    const scheduler = await observe(dir, "schedule");
    const cycles = await readCycles(buffer);
    const [{ trajectories }] = await buffer.query<{ trajectories: number }>(
      "SELECT count(*) AS trajectories FROM trajectories",
    );
    const waiting = (await waitingCandidate(buffer))?.id ?? null;
    function atRest(): Standing {
      if (scheduler.state && !scheduler.isAlive) return { state: "killed" };
      if (waiting) return { state: "waiting", waitingFor: "approval" };
      if (scheduler.state)
        return scheduler.state.nextTick ? { state: "waiting", waitingFor: "tick" } : { state: "running" };
      return { state: planned !== null && cycles.length > planned ? "finished" : "stopped" };
    }
    return {
      ...(ofRun ?? atRest()),
      mode: String(fixed.mode),
      planned,
      trajectories,
      cycles,
      waiting,
      schedule: scheduler.isAlive ? scheduler.state : null,
      usage: await readUsage(buffer),
      ...(await outlookOf(buffer, await readSavedConfig(dir))),
    };
  });
}
