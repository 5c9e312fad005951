/** When evolution rests: while an edit waits for a person, and once its patience is spent. */
import type { ReplayBuffer } from "../buffer/buffer.ts";
import type { CandidateRecord, CycleRecord } from "../core/types.ts";
import { readCandidates } from "../harness/aegis/history.ts";
import type { Campaign } from "./campaign.ts";
import { evolves } from "./config.ts";
import { openOrder } from "./orders.ts";

export async function waitingCandidate(buffer: ReplayBuffer): Promise<CandidateRecord | undefined> {
  return (await readCandidates(buffer, "approval = 'waiting'"))[0];
}

/** Why the cycle after `past` should not evolve, or null. A new harness, model or task renews the patience. */
export async function pauseOf(
  { buffer, config, dir, taskSet }: Campaign,
  past: CycleRecord[],
): Promise<{ reason: string; isFinal: boolean } | null> {
  if (!evolves(config)) return null;
  const waiting = await waitingCandidate(buffer);
  if (waiting && waiting.cycle < past.length)
    return { reason: `${waiting.id} waits for approval`, isFinal: false };
  const { patience = Number.POSITIVE_INFINITY } = config.evolve;
  const rounds = past.length - Math.max(1, taskSet.changedAt);
  if (rounds < patience || (await openOrder(dir, past.length))) return null;
  const agents = new Set(
    past.slice(-patience - 1).map((record) => record.harnessVersion + record.modelVersion),
  );
  return agents.size === 1
    ? { reason: `nothing shipped in ${patience} rounds (evolve.patience)`, isFinal: true }
    : null;
}
