/** Ends an episode that has spent its tokens. The check comes before each model call, so one call may overshoot. */
import { z } from "zod";
import { defineProcessor, Interrupt } from "../hooks.ts";

export const limitCost = defineProcessor({
  name: "limit-cost",
  order: "pre",
  settings: z.strictObject({ tokens: z.int().positive() }),
  create: ({ tokens }) => ({
    step_start(_, episode) {
      if (episode.tokens >= tokens) throw new Interrupt();
      return undefined;
    },
  }),
});
