/** Takes a tool call out of the prose around it, and drops the prose. */
import { z } from "zod";
import type { ToolSpec } from "../../core/types.ts";
import { defineProcessor } from "../hooks.ts";
import { parseCalls } from "../protocol.ts";

/** The first call of a known tool, in any letter case, anywhere in a reply. */
export function buriedCall(reply: string, tools: ToolSpec[]): string | undefined {
  for (const [, written, inside] of reply.matchAll(/(?<![\w-])([\w-]+)(?=\(((?:"[^"\n]*"|[^()"\n])*)\))/g)) {
    const tool = tools.find(({ name }) => name.toLowerCase() === written.toLowerCase());
    if (tool) return `${tool.name}(${inside})`;
  }
}

export const repairCalls = defineProcessor({
  name: "repair-calls",
  group: "call-format",
  settings: z.strictObject({}),
  create: () => ({
    after_model({ content, calls }, { tools }) {
      const call = calls.length === 0 && buriedCall(content, tools);
      if (call) return { content: call, calls: parseCalls(call, tools) };
    },
  }),
});
