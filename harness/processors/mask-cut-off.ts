/** Keeps replies that hit the token limit out of training: their reward says more of the limit than of them. */
import { z } from "zod";
import { defineProcessor } from "../hooks.ts";

export const maskCutOff = defineProcessor({
  name: "mask-cut-off",
  settings: z.strictObject({}),
  create: () => ({ after_model: ({ cutOff }) => (cutOff ? { train: false } : undefined) }),
});
