/** Holds back the first attempt to finish, and asks for a check, unless no turn is left for one. */
import { z } from "zod";
import { defineProcessor, type Episode } from "../hooks.ts";

export const verifyBeforeFinish = defineProcessor({
  name: "verify-before-finish",
  order: "post",
  settings: z.strictObject({
    message: z
      .string()
      .min(1)
      .default("Before you finish, check your work against the task. Then finish again."),
  }),
  create({ message }) {
    const isDue = ({ agent, history, turn, maxTurns }: Episode): boolean =>
      agent === null &&
      turn < maxTurns - 1 &&
      !history.slice(1).some(({ role, content }) => role !== "assistant" && content.includes(message));
    return {
      after_model: ({ calls }, episode) =>
        calls.length === 0 && isDue(episode) ? { followUp: message } : undefined,
      before_tool({ name, refusal }, episode) {
        const finishes = refusal === null && episode.tools.some((tool) => tool.name === name && tool.final);
        if (finishes && isDue(episode)) return { refusal: message };
      },
    };
  },
});
