/**
 * A harness's TypeScript files as processors and tools. Every call starts from nothing, with a fixed clock
 * and seeded random numbers, so no episode can leave anything for another. That also lets a tool wait for
 * a task's tool without holding the sandbox: it is run again, with the results so far.
 */
import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import type { ToolResult } from "../../tasks/environment.ts";
import { type Events, type Handlers, type Hook, Interrupt, MAY_CHANGE } from "../hooks.ts";
import { compile, runScript } from "./sandbox.ts";

/** The default export of `tools/NAME.ts`. A result that is neither text nor a ToolResult is shown as JSON. */
export type ToolCode<Args = Record<string, unknown>> = (
  args: Args,
  tools: { call(name: string, args?: unknown): Promise<ToolResult> },
) => unknown;

const MAX_CODE_CHARACTERS = 100_000;
const MAX_TOOL_CALLS = 32;
const MAX_NOTES = 16;

/** What a file finds in scope. */
const PRELUDE = `
  class Interrupt extends Error {}
  const exports = {}, module = { exports };
  const console = { log() {}, warn() {}, error() {} };
  const require = (name) => {
    if (name === "coevo") return { Interrupt };
    throw new Error("code in a harness cannot import " + name);
  };
  {
    let state = 1;
    Math.random = () => (state = (state * 48271) % 2147483647) / 2147483647;
    const Clock = Date;
    Clock.now = () => 0;
    globalThis.Date = Clock.prototype.constructor = new Proxy(Clock, {
      apply: () => String(new Clock(0)),
      construct: (_, args) => new Clock(...(args.length > 0 ? args : [0])),
    });
  }
  const finish = (outcome) => { globalThis.output ??= JSON.stringify(outcome); };
  const fail = (error) => {
    if (error === null || error instanceof InternalError) finish({ exhausted: error?.message ?? "out of memory" });
    else finish(error instanceof Interrupt ? { interrupt: true } : { thrown: String(error) });
  };
`;

/** Each takes the file's default export and the input. */
const ENTRIES = {
  inspect: `(main) => typeof main === "function" ? null : Object.keys(main ?? {})`,
  hook: `async (main, { hook, event, episode }) => {
    const notes = [];
    return { result: (await main[hook](event, episode, (label) => void notes.push(label))) ?? event, notes };
  }`,
  tool: `(main, { args, results }) => main(args, {
    call: (name, args = {}) =>
      results.length > 0 ? Promise.resolve(results.shift()) : new Promise(() => finish({ call: { name, args } })),
  })`,
};

const Outcome = z.object({
  value: z.unknown().optional(),
  call: z.object({ name: z.string(), args: z.unknown() }).optional(),
  thrown: z.string().optional(),
  exhausted: z.string().optional(),
  interrupt: z.boolean().optional(),
});

/** Breaking a limit throws. An exception of the code's own comes back as `thrown`. */
async function evaluate(path: string, code: string, entry: keyof typeof ENTRIES, input: unknown) {
  const script = `${PRELUDE}
    (async () => {
      (() => { ${await compile(code)}\n})();
      const main = exports.default ?? module.exports;
      finish({ value: await (${ENTRIES[entry]})(main, JSON.parse(${JSON.stringify(JSON.stringify(input))})) });
    })().catch(fail);`;
  const answer = await runScript(script);
  const outcome =
    "output" in answer ? Outcome.parse(JSON.parse(answer.output)) : { exhausted: answer.failure };
  if (outcome.exhausted !== undefined) throw new Error(`${path} was stopped: ${outcome.exhausted}`);
  if (outcome.interrupt) throw new Interrupt();
  return outcome;
}

const HOOKS = Object.keys(MAY_CHANGE) as Hook[];

/** The names in the file's default export, or null if that is a function. */
async function inspect(path: string, code: string): Promise<string[] | null> {
  const { value, thrown } = await evaluate(path, code, "inspect", null);
  if (thrown !== undefined) throw new Error(`${path}: ${thrown}`);
  return z.array(z.string()).nullable().parse(value);
}

/** Throws unless the file loads and exports what its folder needs. */
export async function checkCode(path: string, code: string): Promise<void> {
  if (code.length > MAX_CODE_CHARACTERS)
    throw new Error(`${path}: code has at most ${MAX_CODE_CHARACTERS} characters.`);
  await compile(code).catch((error) => {
    throw new Error(`${path}${error.loc ? `, line ${error.loc.line}` : ""}: ${messageOf(error)}`);
  });
  const names = await inspect(path, code);
  if (path.startsWith("tools/")) {
    if (names) throw new Error(`${path}: its default export must be a function of (args, tools).`);
  } else if (!names?.length || names.some((name) => !HOOKS.includes(name as Hook))) {
    throw new Error(
      `${path}: its default export must be an object that holds only hooks: ${HOOKS.join(", ")}.`,
    );
  }
}

const text = z.string();
const Call = z.object({ id: text.optional(), name: text, arguments: text });
const Said = z.object({
  role: z.enum(["user", "assistant", "tool"]),
  content: text,
  toolCalls: z.array(Call).optional(),
  toolCallId: text.optional(),
});

/** The types of the fields that code may set. The chain checks that the hook permits the change. */
const Fields = z
  .looseObject({
    system: text,
    memory: z.array(text),
    history: z.array(Said).min(1),
    tools: z.array(text),
    last: text,
    append: text.nullable(),
    constraint: z.object({ choices: z.array(text), prefixes: z.array(text) }).nullable(),
    model: text.nullable(),
    content: text,
    calls: z.array(Call),
    followUp: text.nullable(),
    train: z.boolean(),
    arguments: text,
    refusal: text.nullable(),
    result: text,
  })
  .partial();

const Handled = z.object({
  result: z.union([Fields, z.array(Fields).max(MAX_TOOL_CALLS)]),
  notes: z.array(text.max(64)).max(MAX_NOTES),
});

export function codeHandlers(path: string, code: string): Handlers {
  let defined: string[] | null | undefined;
  const handlerOf =
    (hook: Hook) => async (event: Events[Hook], episode: unknown, note: (label: string) => void) => {
      defined ??= await inspect(path, code);
      if (!defined?.includes(hook)) return;
      const { value, thrown } = await evaluate(path, code, "hook", { hook, event, episode });
      if (thrown !== undefined) throw new Error(`${path} threw on ${hook}: ${thrown}`);
      const { data, error } = Handled.safeParse(value);
      if (error) throw new Error(`${path} gave a bad result on ${hook}: ${z.prettifyError(error)}`);
      // The seed's rules would otherwise be one line of code away from being dropped.
      if ("system" in event && "system" in data.result && !data.result.system?.includes(event.system)) {
        throw new Error(`${path} changed the system prompt, and code may only add to it.`);
      }
      data.notes.forEach(note);
      return data.result;
    };
  return Object.fromEntries(HOOKS.map((hook) => [hook, handlerOf(hook)]));
}

/** Runs a tool's code. `call` is its only way to act; it gives null once the episode has ended. */
export async function runTool(
  path: string,
  code: string,
  args: unknown,
  call: (name: string, args: unknown) => Promise<ToolResult | null>,
): Promise<ToolResult> {
  const results: ToolResult[] = [];
  for (;;) {
    const { value, thrown, call: wanted } = await evaluate(path, code, "tool", { args, results });
    if (thrown !== undefined) return { text: thrown, error: true };
    if (!wanted) {
      const result = z.object({ text, error: z.boolean().optional() }).safeParse(value).data;
      return result ?? { text: typeof value === "string" ? value : (JSON.stringify(value) ?? "") };
    }
    if (results.length >= MAX_TOOL_CALLS)
      throw new Error(`${path} was stopped: it made over ${MAX_TOOL_CALLS} calls`);
    const result = await call(wanted.name, wanted.args);
    if (!result) return results[results.length - 1];
    results.push({ text: result.text, error: result.error ?? false });
  }
}
