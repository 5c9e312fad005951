/** Tools with zod-typed arguments. A bad call is an error that the agent reads, not an exception. */
import { z } from "zod";
import type { ToolSpec } from "../core/types.ts";
import type { Session, ToolResult } from "./environment.ts";

export interface Tool {
  spec: ToolSpec;
  run(args: unknown): ToolResult | Promise<ToolResult>;
}

/** Plain text stands for a result that is no error. */
type Returned = ToolResult | string;

function resultOf(name: string, returned: Returned): ToolResult {
  if (typeof returned === "string") return { text: returned };
  if (typeof returned?.text === "string") return returned;
  throw new Error(`The tool ${name} must return text, or { text, error }.`);
}

export function tool<Schema extends z.ZodObject>(
  name: string,
  description: string,
  schema: Schema,
  run: (args: z.infer<Schema>) => Returned | Promise<Returned>,
): Tool {
  // As the agent writes them: an argument with a default may be left out.
  const { additionalProperties = false, ...written } = z.toJSONSchema(schema, { io: "input" });
  const parameters = { ...written, additionalProperties } as ToolSpec["parameters"];
  return {
    spec: { name, description, parameters },
    run(args) {
      const { data, error } = schema.safeParse(args);
      if (!error) {
        const returned = run(data);
        return returned instanceof Promise
          ? returned.then((value) => resultOf(name, value))
          : resultOf(name, returned);
      }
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
