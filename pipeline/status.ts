/** Where a campaign stands, read from its folder alone. */
import { ReplayBuffer } from "../buffer/buffer.ts";
import { InputError } from "../core/errors.ts";
import type { CycleRecord } from "../core/types.ts";
import { owner, readManifest } from "./folder.ts";

export interface CampaignStatus {
  state: "running" | "stopped" | "finished";
  mode: string;
  /** How many cycles the last run was asked for, after cycle 0. */
  planned: number;
  trajectories: number;
  cycles: CycleRecord[];
}

export function readCycles(buffer: ReplayBuffer): Promise<CycleRecord[]> {
  return buffer.query<CycleRecord>(
    `SELECT cycle, harness_version AS harnessVersion, model_version AS modelVersion, best_model_version AS bestModelVersion,
       train_reward AS trainReward,
       test_reward AS testReward, test_success AS testSuccess, harness_note AS harnessNote,
       model_note AS modelNote, tokens, seconds
     FROM cycles ORDER BY cycle`,
  );
}

export async function campaignStatus(dir: string): Promise<CampaignStatus> {
  const manifest = await readManifest(dir);
  if (!manifest)
    throw new InputError(`${dir} holds no campaign. Start one with coevo run, or give another --dir.`);
  const buffer = await ReplayBuffer.open(dir);
  try {
    const running = await owner(dir);
    const cycles = await readCycles(buffer);
    const [{ trajectories }] = await buffer.query<{ trajectories: number }>(
      "SELECT count(*) AS trajectories FROM trajectories",
    );
    const state = running ? "running" : cycles.length > manifest.cycles ? "finished" : "stopped";
    return { state, mode: String(manifest.fixed.mode), planned: manifest.cycles, trajectories, cycles };
  } finally {
    await buffer.close();
  }
}
