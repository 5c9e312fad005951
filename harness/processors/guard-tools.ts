/** Stands between the agent and the environment: refuses calls that hold a phrase, and cuts long results. */
import { z } from "zod";
import { defineProcessor } from "../hooks.ts";
import { looseJson } from "../protocol.ts";

const Rule = z.strictObject({
  tool: z.string().optional(),
  /** A phrase in any argument, in any letter case. */
  holds: z.string().default(""),
  reason: z.string().default("This call is not allowed."),
});

const textsOf = (value: unknown): string[] =>
  typeof value === "object" && value !== null ? Object.values(value).flatMap(textsOf) : [String(value)];

export const guardTools = defineProcessor({
  name: "guard-tools",
  order: "last",
  settings: z.strictObject({
    refuse: z.array(Rule).default([]),
    resultCharacters: z.int().positive().optional(),
  }),
  create: ({ refuse, resultCharacters = Number.POSITIVE_INFINITY }) => ({
    before_tool(call) {
      const text = textsOf(looseJson(call.arguments)).join(" ").toLowerCase();
      const rule = refuse.find(
        ({ tool = call.name, holds }) => tool === call.name && text.includes(holds.toLowerCase()),
      );
      if (rule) return { refusal: rule.reason };
    },
    after_tool({ result }) {
      const excess = result.length - resultCharacters;
      if (excess <= 0) return;
      const half = Math.ceil(resultCharacters / 2);
      return {
        result: `${result.slice(0, half)}\n[${excess} characters cut]\n${result.slice(half + excess)}`,
      };
    },
  }),
});
