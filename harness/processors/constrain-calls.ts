/**
 * Allows only well-formed tool calls, whose arguments come from the schema's enums or are words that
 * the task or a tool result holds. Where that list cannot be made, only the start of the call is fixed.
 * The last turn allows only tools that finish the task, if there are any.
 */
import { z } from "zod";
import type { Constraint, ToolSpec } from "../../core/types.ts";
import { defineProcessor } from "../hooks.ts";
import { formatCall } from "../protocol.ts";
import { wordsOf } from "./words.ts";

const MAX_CALLS_PER_TOOL = 256;

function valuesOf(tool: ToolSpec, name: string, words: string[]): unknown[] {
  const schema = tool.parameters.properties?.[name];
  if (schema?.enum) return schema.enum;
  if (schema?.type === "boolean") return [true, false];
  if (schema?.type === "number" || schema?.type === "integer")
    return words.map(Number).filter(Number.isFinite);
  return schema?.type === "string" ? words : [];
}

function callsOf(tool: ToolSpec, words: string[]): string[] {
  let calls: Record<string, unknown>[] = [{}];
  for (const name of tool.parameters.required ?? []) {
    const values = valuesOf(tool, name, words);
    if (calls.length * values.length > MAX_CALLS_PER_TOOL) return [];
    calls = calls.flatMap((args) => values.map((value) => ({ ...args, [name]: value })));
  }
  return calls.map((args) => formatCall(tool.name, args));
}

export const constrainCalls = defineProcessor({
  name: "constrain-calls",
  group: "call-format",
  settings: z.strictObject({
    /** `first` leaves later turns free, for tasks that end with a reply in words. */
    turns: z.enum(["all", "first"]).default("all"),
    /** Tools whose arguments the model writes itself. */
    free: z.array(z.string()).default([]),
  }),
  create: ({ turns, free }) => ({
    before_model(event, { tools, history, turn, maxTurns }) {
      if (tools.length === 0 || (turns === "first" && turn > 0)) return;
      const given = history.filter(({ role }) => role !== "assistant");
      const words = [...new Set(given.flatMap(({ content }) => wordsOf(content)))];
      const constraint: Constraint = { choices: [], prefixes: [] };
      const finals = tools.filter((tool) => tool.final);
      for (const tool of turn === maxTurns - 1 && finals.length > 0 ? finals : tools) {
        const calls = free.includes(tool.name) ? [] : callsOf(tool, words);
        if (calls.length > 0) constraint.choices.push(...calls);
        else constraint.prefixes.push(`${tool.name}(`);
      }
      return { ...event, constraint };
    },
  }),
});
