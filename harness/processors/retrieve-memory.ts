/** Shows only the memory entries that are most like the task, in place of all of them. */
import { z } from "zod";
import { defineProcessor } from "../hooks.ts";
import { chooser } from "./recall.ts";

export const retrieveMemory = defineProcessor({
  name: "retrieve-memory",
  settings: z.strictObject({ count: z.int().positive().default(3) }),
  create({ count }) {
    const choose = chooser(count);
    return {
      task_start(event, { task, memory }) {
        const entries = memory.map(({ name, text }) => ({ name, prompt: text }));
        const alike = choose(entries, task);
        return { memory: event.memory.filter((name) => alike.has(name)) };
      },
    };
  },
});
