/** Shortens tool results, oldest first, until the history fits a budget. Each cut is marked. */
import { z } from "zod";
import { defineProcessor } from "../hooks.ts";

const MARK = "[cut]";

export const trimContext = defineProcessor({
  name: "trim-context",
  settings: z.strictObject({ characters: z.int().positive() }),
  create: ({ characters }) => ({
    step_start({ history }) {
      let excess = history.reduce((sum, { content }) => sum + content.length, 0) - characters;
      const trimmed = history.map((message) => {
        if (excess <= 0 || message.role !== "tool" || message.content.length <= MARK.length) return message;
        const content = message.content.slice(0, -(excess + MARK.length)) + MARK;
        excess -= message.content.length - content.length;
        return { ...message, content };
      });
      return { history: trimmed };
    },
  }),
});
