/** Notes an effect, `watch:LABEL`, wherever a reply or a tool result holds a phrase. It changes nothing. */
import { z } from "zod";
import { defineProcessor } from "../hooks.ts";

export const watch = defineProcessor({
  name: "watch",
  order: "pre",
  settings: z.strictObject({ phrases: z.record(z.string(), z.string().min(1)) }),
  create({ phrases }) {
    function scan(text: string, note: (label: string) => void): undefined {
      for (const [label, phrase] of Object.entries(phrases)) {
        if (text.toLowerCase().includes(phrase.toLowerCase())) note(label);
      }
    }
    return {
      after_model: ({ content }, _, note) => scan(content, note),
      after_tool: ({ result }, _, note) => scan(result, note),
    };
  },
});
