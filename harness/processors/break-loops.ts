/** Refuses a call that the agent has already made, and takes it out of a decoding constraint. */
import { z } from "zod";
import type { ToolCall } from "../../core/types.ts";
import { defineProcessor, type Episode } from "../hooks.ts";
import { parseCalls } from "../protocol.ts";

function timesMade(call: ToolCall, { history }: Episode): number {
  const made = history.flatMap((message) => message.toolCalls ?? []);
  return made.filter((other) => other.name === call.name && other.arguments === call.arguments).length;
}

export const breakLoops = defineProcessor({
  name: "break-loops",
  after: ["constrain-calls"],
  settings: z.strictObject({ limit: z.int().positive().default(1) }),
  create: ({ limit }) => ({
    before_model(event, episode) {
      if (!event.constraint || episode.turn === 0) return;
      const choices = event.constraint.choices.filter((choice) =>
        parseCalls(choice, episode.tools).every((call) => timesMade(call, episode) < limit),
      );
      if (choices.length > 0) return { ...event, constraint: { ...event.constraint, choices } };
    },
    before_tool(event, episode) {
      // The history already holds this call.
      if (timesMade(event, episode) > limit) return { ...event, refusal: "You already made this call." };
    },
  }),
});
