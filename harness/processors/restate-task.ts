/** Repeats the task after each tool result, for a model that loses sight of it. */
import { z } from "zod";
import { defineProcessor } from "../hooks.ts";

export const restateTask = defineProcessor({
  name: "restate-task",
  after: ["trim-context"],
  settings: z.strictObject({}),
  create: () => ({
    step_start: ({ history }, { task }) => ({
      history: history.map((message, i) =>
        message.role === "tool" && history[i + 1]?.role !== "tool"
          ? { ...message, content: `${message.content}\n\nTask: ${task.prompt}` }
          : message,
      ),
    }),
  }),
});
