/** Allows only replies from a fixed list, on tasks without tools. */
import { z } from "zod";
import { defineProcessor } from "../hooks.ts";

export const constrainAnswer = defineProcessor({
  name: "constrain-answer",
  group: "answer-format",
  settings: z.strictObject({ choices: z.array(z.string().min(1)).min(1) }),
  create: ({ choices }) => ({
    before_model: (event, { tools }) =>
      tools.length === 0 ? { ...event, constraint: { choices, prefixes: [] } } : undefined,
  }),
});
