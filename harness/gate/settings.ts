import { z } from "zod";

const share = z.number().min(1e-6).max(0.5);

export const GateSettings = z.strictObject({
  rule: z.enum(["paired", "seesaw", "two-splits", "ship-then-roll-back"]).default("paired"),
  /** The chance that a candidate with no true gain ships, and that any in one cycle does. */
  alpha: share.default(0.05),
  cycleAlpha: z.number().min(1e-6).max(1).default(0.2),
  /** The gain that the test is tuned to find, and the chance that it gives up on one early. */
  gain: share.default(0.08),
  beta: share.default(0.1),
  /** Pairs per validation task. A deterministic policy gives one, whatever this says. */
  repeats: z.int().positive().max(32).default(4),
  screenTasks: z.int().positive().default(16),
  /** Confirmed regressions that a candidate may have and still ship. */
  regressions: z.int().nonnegative().default(0),
  /** As shares of the incumbent's tokens per episode. */
  maxExtraTokens: z.number().nonnegative().optional(),
  minSaving: z.number().positive().max(1).default(0.2),
  variants: z.int().positive().max(8).default(1),
});

export type GateSettings = z.output<typeof GateSettings>;
