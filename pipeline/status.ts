/** Where a campaign stands, read from its folder alone. */

import { join } from "node:path";
import type { CycleRecord } from "../core/types.ts";
import { type Outlook, outlookOf } from "./budget/outlook.ts";
import type { Config } from "./config.ts";
import { readJson, withCampaign } from "./folder.ts";
import { observe } from "./run/state.ts";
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

/** A run checked it before saving it, and loading its schema would take as long as the rest of a status. */
async function savedConfig(dir: string): Promise<Config | null> {
  const saved = await readJson<Config>(join(dir, "config.json"));
  return saved && { ...saved, budget: saved.budget ?? { campaign: {}, cycle: {} } };
}

export function campaignStatus(dir: string): Promise<CampaignStatus> {
  return withCampaign(dir, async (buffer, { cycles: planned, fixed }) => {
    const ofRun = await standingOfRun(dir);
    const scheduler = await observe(dir, "schedule");
    const [cycles, [{ trajectories }], [candidate], usage, outlook] = await Promise.all([
      buffer.records("cycles"),
      buffer.query<{ trajectories: number }>("SELECT count(*) AS trajectories FROM trajectories"),
      buffer.records("candidates", "approval = 'waiting'"),
      readUsage(buffer),
      savedConfig(dir).then((config) => outlookOf(buffer, config)),
    ]);
    const waiting = candidate?.id ?? null;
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
      usage,
      ...outlook,
    };
  });
}
