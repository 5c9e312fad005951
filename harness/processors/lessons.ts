/** Adds to the system prompt what was learnt from mistakes on similar tasks. */
import { z } from "zod";
import { defineProcessor } from "../hooks.ts";
import { Remembered, recaller } from "./recall.ts";

export const lessons = defineProcessor({
  name: "lessons",
  settings: z.strictObject({
    count: z.int().positive().default(3),
    entries: z.array(Remembered.extend({ lesson: z.string() })),
  }),
  create({ count, entries }) {
    const recall = recaller(entries, count);
    return {
      task_start({ system }, { task }) {
        const lines = recall(task).map(({ prompt, lesson }) => `- ${JSON.stringify(prompt)}: ${lesson}`);
        if (lines.length > 0)
          return { system: `${system}\n\nLessons from earlier tasks:\n${lines.join("\n")}` };
      },
    };
  },
});
