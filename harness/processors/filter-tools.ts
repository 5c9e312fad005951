/** Offers fewer tools: not those in `hide`, and at most `count`, chosen by likeness to the task. */
import { z } from "zod";
import { defineProcessor } from "../hooks.ts";
import { chooser } from "./recall.ts";

export const filterTools = defineProcessor({
  name: "filter-tools",
  settings: z.strictObject({ hide: z.array(z.string()).default([]), count: z.int().positive().optional() }),
  create({ hide, count = Number.POSITIVE_INFINITY }) {
    const [choose, hidden] = [chooser(count), new Set(hide)];
    return {
      step_start(event, { task, tools }) {
        const offered = new Set(event.tools);
        const shown = tools.filter(({ name }) => offered.has(name) && !hidden.has(name));
        const entries = shown
          .filter((tool) => !tool.final)
          .map(({ name, description }) => ({ name, prompt: `${name.replace(/[_-]/g, " ")} ${description}` }));
        const alike = choose(entries, task);
        // Without the tools that finish it, no task could be solved.
        return { tools: shown.filter((tool) => tool.final || alike.has(tool.name)).map(({ name }) => name) };
      },
    };
  },
});
