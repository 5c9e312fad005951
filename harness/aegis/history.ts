/** The record of earlier edits. */
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import type { Params } from "../../buffer/database.ts";
import type { CandidateRecord } from "../../core/types.ts";
import { OUTRUN } from "../gate/gate.ts";

/** The candidates that meet the SQL condition, the oldest first. */
export async function readCandidates(
  buffer: ReplayBuffer,
  where: string,
  params?: Params,
): Promise<CandidateRecord[]> {
  const records = await buffer.records("candidates", where, params);
  return records.sort((a, b) => a.cycle - b.cycle || Number(b.shipped) - Number(a.shipped));
}

/** All that evolution learns from validation is whether an edit shipped. */
export interface PastEdit
  extends Pick<CandidateRecord, "cycle" | "edit" | "shipped" | "stage" | "diff" | "verdict"> {
  /** Null where the gate decided. */
  reason: string | null;
}

/** An edit that another outran was never decided, so it is not held against its kind. */
export async function pastEdits(buffer: ReplayBuffer, before: number): Promise<PastEdit[]> {
  const records = await readCandidates(buffer, "cycle < $before AND reason <> $outrun", {
    before,
    outrun: OUTRUN,
  });
  return records.map(({ cycle, edit, shipped, stage, diff, verdict, reason }) => ({
    cycle,
    edit,
    shipped,
    stage,
    diff,
    verdict,
    reason: stage === "critic" || stage === "screen" ? reason : null,
  }));
}

/** The rejections of this edit since anything last shipped. */
export function missesOf(past: PastEdit[], name: string): PastEdit[] {
  return past.slice(past.findLastIndex(({ shipped }) => shipped) + 1).filter(({ edit }) => edit === name);
}
