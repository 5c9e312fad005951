/** Tools that another program runs and checks. It gets only known names and objects, and its results are bounded. */
import type { ToolSpec } from "../core/types.ts";
import type { Session, ToolResult } from "./environment.ts";
import { type Tool, toolbox } from "./tools.ts";

const MAX_CHARACTERS = 100_000;

export function foreignTool(spec: ToolSpec, call: (args: object) => Promise<ToolResult>): Tool {
  async function run(args: unknown): Promise<ToolResult> {
    if (typeof args !== "object" || args === null || Array.isArray(args))
      return { text: "Give the arguments as one JSON object.", error: true };
    const missing = spec.parameters.required?.find((key) => !Object.hasOwn(args, key));
    if (missing) return { text: `The argument ${missing} is missing.`, error: true };
    const result = await call(args);
    const extra = result.text.length - MAX_CHARACTERS;
    if (extra <= 0) return result;
    return { ...result, text: `${result.text.slice(0, MAX_CHARACTERS)}\n[${extra} characters left out]` };
  }
  return { spec, run };
}

export const foreignTools = (
  specs: ToolSpec[],
  call: (name: string, args: object) => Promise<ToolResult>,
): Pick<Session, "tools" | "call"> =>
  toolbox(specs.map((spec) => foreignTool(spec, (args) => call(spec.name, args))));
