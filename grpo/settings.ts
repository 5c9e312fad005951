import { z } from "zod";

const count = z.int().positive();

export const TrainSettings = z.strictObject({
  window: count.default(4),
  groups: count.default(64),
  groupsPerStep: count.default(4),
  epochs: count.default(1),
  learningRate: z.number().positive().default(5e-4),
  clip: z.number().positive().default(0.2),
  entropy: z.number().nonnegative().default(0.2),
  average: z.enum(["token", "episode"]).default("episode"),
  groupBy: z.enum(["task", "task-and-harness"]).default("task"),
  rank: count.max(256).default(8),
  layers: count.default(12),
});

export type TrainSettings = z.output<typeof TrainSettings>;
