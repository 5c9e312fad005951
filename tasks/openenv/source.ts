/** An OpenEnv server. A task is the arguments of one reset, and an episode is one WebSocket. */
import { z } from "zod";
import { defineSource, RewardRange } from "../source.ts";

const MAX_RESETS = 100_000;

const Settings = z.strictObject({
  openenv: z.url({ protocol: /^https?$/, error: "give the server's address, like http://127.0.0.1:8000" }),
  /** A number stands for that many seeds. */
  resets: z
    .union([z.int().positive().max(MAX_RESETS), z.array(z.looseObject({})).min(1).max(MAX_RESETS)])
    .default(200),
  /** The fields of an observation that the agent sees. */
  show: z.array(z.string()).min(1).optional(),
  /** Tasks that open with the same observation differ in what the server hides. */
  hiddenState: z.boolean().default(false),
  reward: z.enum(["sum", "last"]).default("sum"),
  rewardRange: RewardRange.default([0, 1]),
  concurrency: z.int().positive().default(1),
  timeout: z.number().positive().default(300),
});

export type OpenEnvSettings = z.output<typeof Settings>;

export const openenv = defineSource({
  settings: Settings,
  load: async (settings) => (await import("./load.ts")).loadOpenEnv(settings),
});
