/** Puts whole solved episodes of similar tasks before the task, as earlier turns of the chat. */
import { z } from "zod";
import type { Message } from "../../core/types.ts";
import { defineProcessor } from "../hooks.ts";
import { parseCalls } from "../protocol.ts";
import { Remembered, recaller } from "./recall.ts";

export const demonstrations = defineProcessor({
  name: "demonstrations",
  order: "post",
  settings: z.strictObject({
    count: z.int().positive().default(1),
    /** `steps` are the agent's replies and the tool results between them, starting with a reply. */
    examples: z.array(Remembered.extend({ steps: z.array(z.string()).min(1) })),
  }),
  create({ count, examples }) {
    const recall = recaller(examples, count);
    return {
      step_start({ history }, { task, tools }) {
        const usesOnlyTheseTools = ({ steps }: { steps: string[] }): boolean =>
          steps.every(
            (step, i) =>
              i % 2 === 1 ||
              parseCalls(step, tools).every((call) => tools.some(({ name }) => name === call.name)),
          );
        const shown = recall(task, usesOnlyTheseTools).flatMap(({ prompt, steps }) =>
          [prompt, ...steps].map((content, i): Message => ({ role: i % 2 ? "assistant" : "user", content })),
        );
        return { history: [...shown, ...history] };
      },
    };
  },
});
