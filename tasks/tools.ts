/** Tools with zod-typed arguments. A bad call is an error that the agent reads, not an exception. */
import { z } from "zod";
import type { ToolSpec } from "../core/types.ts";
import type { Session, ToolResult } from "./environment.ts";

export interface Tool {
  spec: ToolSpec;
  run(args: unknown): ToolResult | Promise<ToolResult>;
}

export function tool<Schema extends z.ZodObject>(
  name: string,
  description: string,
  schema: Schema,
  run: (args: z.infer<Schema>) => ToolResult | Promise<ToolResult>,
): Tool {
  return {
    spec: { name, description, parameters: z.toJSONSchema(schema) as ToolSpec["parameters"] },
    run(args) {
      const { data, error } = schema.safeParse(args);
      if (!error) return run(data);
      const [{ path, message }] = error.issues;
      return { text: `Bad argument ${path.join(".")}: ${message}`, error: true };
    },
  };
}

/** Makes a tool end the episode, unless its call is an error. */
export function final({ spec, run }: Tool): Tool {
  return { spec: { ...spec, final: true }, run };
}

export function toolbox(tools: Tool[]): Pick<Session, "tools" | "call"> {
  return {
    tools: tools.map(({ spec }) => spec),
    call: (name, args) =>
      tools.find(({ spec }) => spec.name === name)?.run(args) ?? {
        text: `There is no tool ${name}.`,
        error: true,
      },
  };
}
