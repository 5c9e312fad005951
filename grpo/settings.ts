import { z } from "zod";
import { Program } from "../core/paths.ts";

const count = z.int().positive();

export const TrainSettings = z.strictObject({
  window: count.default(4),
  /** Episodes sampled more than this many model updates ago do not train. */
  maxAge: z.int().nonnegative().optional(),
  groupBy: z.enum(["task", "task-and-harness"]).default("task"),
  scale: z.enum(["std", "none"]).default("std"),
  groups: count.default(64),
  groupsPerStep: count.default(4),
  epochs: count.default(1),
  learningRate: z.number().positive().default(5e-4),
  ratio: z.enum(["token", "sequence"]).default("token"),
  clip: z.number().positive().default(0.2),
  /** The upper side of the clip, where it differs. */
  clipHigh: z.number().positive().optional(),
  /** Whether each token or each episode of a step counts the same. */
  average: z.enum(["token", "episode"]).default("episode"),
  kl: z.number().nonnegative().default(0),
  /**
   * Rewards doubt among constrained choices. Without it a small model settles on one option within a
   * few steps, its groups lose their variance, and learning stops.
   */
  entropy: z.number().nonnegative().default(0.2),
  rank: count.max(256).default(8),
  layers: count.default(12),
  /** Trains with the user's own program. `timeout` is in seconds. */
  command: z
    .strictObject({
      run: Program,
      reload: Program.optional(),
      timeout: z.number().positive().max(2e6).default(21_600),
    })
    .optional(),
});

export type TrainSettings = z.output<typeof TrainSettings>;
