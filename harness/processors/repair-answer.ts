/** Cuts a final reply down to the part that is the answer. */
import { z } from "zod";
import { defineProcessor } from "../hooks.ts";
import { wordsOf } from "./words.ts";

const linesOf = (reply: string): string[] => reply.trim().split("\n");

export const EXTRACTORS = {
  "first-line": (reply) => linesOf(reply)[0].trim(),
  "last-line": (reply) => linesOf(reply).at(-1)?.trim(),
  "first-word": (reply) => wordsOf(reply)[0],
  "last-word": (reply) => wordsOf(reply).at(-1),
  "last-number": (reply) =>
    reply
      .match(/-?\d+(?:,\d{3})*(?:\.\d+)?/g)
      ?.at(-1)
      ?.replaceAll(",", ""),
} satisfies Record<string, (reply: string) => string | undefined>;

export const repairAnswer = defineProcessor({
  name: "repair-answer",
  group: "answer-format",
  after: ["repair-calls"],
  settings: z.strictObject({ keep: z.enum(Object.keys(EXTRACTORS) as (keyof typeof EXTRACTORS)[]) }),
  create: ({ keep }) => ({
    after_model: ({ content, calls }) =>
      calls.length === 0 ? { content: EXTRACTORS[keep](content) ?? content, calls } : undefined,
  }),
});
