/** Where a campaign stands, read from its folder alone. */
import { ReplayBuffer } from "../buffer/buffer.ts";
import { InputError } from "../core/errors.ts";
import type { CycleRecord } from "../core/types.ts";
import { type Manifest, owner, readManifest } from "./folder.ts";
import { waitingCandidate } from "./pause.ts";
import { readUsage, type Usage } from "./usage.ts";

export interface CampaignStatus {
  state: "running" | "waiting" | "stopped" | "finished";
  mode: string;
  /** How many cycles the last run was asked for, after cycle 0. */
  planned: number;
  trajectories: number;
  cycles: CycleRecord[];
  /** The id of the candidate that waits for approval. */
  waiting: string | null;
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

/** Opens a campaign's buffer for as long as `use` runs. */
export async function withCampaign<T>(
  dir: string,
  use: (buffer: ReplayBuffer, manifest: Manifest) => Promise<T>,
): Promise<T> {
  const manifest = await readManifest(dir);
  if (!manifest)
    throw new InputError(`${dir} holds no campaign. Start one with coevo run, or give another --dir.`);
  const buffer = await ReplayBuffer.open(dir);
  try {
    return await use(buffer, manifest);
  } finally {
    await buffer.close();
  }
}

export function campaignStatus(dir: string): Promise<CampaignStatus> {
  return withCampaign(dir, async (buffer, { cycles: planned, fixed }) => {
    const running = await owner(dir);
    const cycles = await readCycles(buffer);
    const [{ trajectories }] = await buffer.query<{ trajectories: number }>(
      "SELECT count(*) AS trajectories FROM trajectories",
    );
    const waiting = (await waitingCandidate(buffer))?.id ?? null;
    const state = running
      ? "running"
      : waiting
        ? "waiting"
        : cycles.length > planned
          ? "finished"
          : "stopped";
    return {
      state,
      mode: String(fixed.mode),
      planned,
      trajectories,
      cycles,
      waiting,
      usage: await readUsage(buffer),
    };
  });
}
