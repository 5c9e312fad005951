import type { CycleRecord } from "../core/types.ts";

/** The one stream from which progress is shown. */
export type CampaignEvent =
  | { type: "download"; file: string; bytes: number; total: number }
  | { type: "progress"; cycle: number; activity: string; done: number; total: number }
  /** The run is alive but cannot go on yet. Null ends the wait. */
  | { type: "waiting"; reason: string | null }
  | { type: "note"; text: string }
  | { type: "paused"; reason: string }
  | { type: "step"; cycle: number; step: string; seconds: number; result: Partial<CycleRecord> };

export type Listener = (event: CampaignEvent) => void;
