/** The server's actions as tools, and its observations as text. */
import { z } from "zod";
import type { ToolSpec } from "../../core/types.ts";
import type { ToolResult } from "../environment.ts";
import type { Socket, Step } from "./socket.ts";

export const Schemas = z.object({
  action: z.looseObject({
    description: z.string().default("act in the environment"),
    properties: z.record(z.string(), z.looseObject({ type: z.unknown().optional() })).default({}),
    required: z.array(z.string()).default([]),
  }),
});
const McpTools = z.array(
  z.object({ name: z.string(), description: z.string(), input_schema: z.looseObject({}) }),
);
const McpResult = z.object({
  content: z.array(z.object({ text: z.string() })),
  is_error: z.boolean().optional(),
});

export interface Actions {
  tools: ToolSpec[];
  actionOf(name: string, args: object): object;
  resultOf(step: Step): ToolResult;
  /** The field of an action that is one piece of text, which a plain reply can fill. */
  textField?: string;
}

const asText = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

/** `metadata` is for the trainer, and may hold the answer. */
export function describe({ observation }: Step, show?: string[]): string {
  const names = show ?? Object.keys(observation).filter((name) => name !== "metadata");
  const shown = names.filter((name) => (observation[name] ?? "") !== "");
  return shown.map((name) => (shown.length > 1 ? `${name}: ` : "") + asText(observation[name])).join("\n");
}

async function mcpActions(socket: Socket): Promise<Actions> {
  const { observation } = await socket.ask("step", { type: "list_tools" });
  return {
    tools: McpTools.parse(observation.tools).map(({ input_schema, ...tool }) => ({
      ...tool,
      parameters: input_schema,
    })),
    actionOf: (name, args) => ({ type: "call_tool", tool_name: name, arguments: args }),
    resultOf({ observation: { result = null, error } }) {
      if (error) {
        const { message, error_type: kind } = error as { message?: string; error_type?: string };
        const text = asText(message ?? error);
        if (kind === "timeout" || kind === "transport_error")
          throw new Error(`The server's tool failed: ${text}`);
        return { text, error: true };
      }
      const { data } = McpResult.safeParse(result);
      return {
        text: data?.content.map(({ text }) => text).join("\n") ?? asText(result),
        error: data?.is_error,
      };
    },
  };
}

export async function actionsOf(
  { action }: z.output<typeof Schemas>,
  socket: Socket,
  show?: string[],
): Promise<Actions> {
  const { description, title: _, properties: all, ...rest } = action;
  const { metadata: __, ...properties } = all;
  if (action.title === "Action" || ("tool_name" in properties && "arguments" in properties))
    return mcpActions(socket);
  const [only, ...others] = action.required;
  return {
    tools: [{ name: "act", description, parameters: { ...rest, properties } as ToolSpec["parameters"] }],
    actionOf: (_, args) => args,
    resultOf: (step) => ({ text: describe(step, show) }),
    textField: others.length === 0 && properties[only]?.type === "string" ? only : undefined,
  };
}
