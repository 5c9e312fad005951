/** The eight hooks, what a processor may change on each, and the chain that holds it to that. */
import { isDeepStrictEqual } from "node:util";
import type { z } from "zod";
import type { Constraint, Effect, Message, Status, ToolCall, ToolSpec } from "../core/types.ts";

export interface Events {
  task_start: { system: string };
  /** Shapes this turn's request; the episode's own history stays whole. */
  step_start: { history: Message[] };
  /** `last` is the text of the last message, and `append` a user message to follow it. */
  before_model: { last: string; append: string | null; constraint: Constraint | null };
  after_model: { content: string; calls: ToolCall[] };
  /** A call with a `refusal` is not run, and the agent reads that text as its result. */
  before_tool: { name: string; arguments: string; refusal: string | null };
  after_tool: { call: ToolCall; result: string; error: boolean };
  step_end: { turn: number };
  task_end: { status: Status; answer: string | null };
}

export type Hook = keyof Events;

const MAY_CHANGE: { [H in Hook]: (keyof Events[H])[] } = {
  task_start: ["system"],
  step_start: ["history"],
  before_model: ["last", "append", "constraint"],
  after_model: ["content", "calls"],
  before_tool: ["arguments", "refusal"],
  after_tool: ["result"],
  step_end: [],
  task_end: [],
};

/** What a processor may read of the episode. It never holds the task's answer. */
export interface Episode {
  task: { id: string; prompt: string };
  tools: ToolSpec[];
  /** Everything after the system prompt, so far. */
  history: readonly Message[];
  /** From 0. */
  turn: number;
  maxTurns: number;
}

/** Throw it from a handler to end the episode. The verifier still scores what was done. */
export class Interrupt extends Error {}

/** Nothing passes the event and a new event transforms it. On before_tool, a list splits or swallows it. */
type Result<H extends Hook> = Events[H] | (H extends "before_tool" ? Events[H][] : never) | undefined;

export type Handlers = {
  [H in Hook]?: (event: Readonly<Events[H]>, episode: Readonly<Episode>) => Result<H> | Promise<Result<H>>;
};

export interface Processor<Schema extends z.ZodType = z.ZodType> {
  name: string;
  /** A harness holds one member of a group at most. The default is a group of its own. */
  group?: string;
  order?: "pre" | "post";
  /** Processors of the same order to run first, if the harness has them. */
  after?: string[];
  settings: Schema;
  /** Called once for a harness version; its handlers serve many episodes at a time. */
  create(settings: z.output<Schema>): Handlers;
}

export function defineProcessor<Schema extends z.ZodType>(processor: Processor<Schema>): Processor<Schema> {
  return processor;
}

export interface Link {
  name: string;
  handlers: Handlers;
}

/** Makes a change in place throw. */
export function frozen<T>(value: T): T {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  for (const part of Object.values(value)) frozen(part);
  return Object.freeze(value);
}

function checkContract<H extends Hook>(name: string, hook: H, before: Events[H], after: Events[H]): void {
  const keys = Object.keys({ ...before, ...after }) as (keyof Events[H])[];
  const broken = keys.find(
    (key) =>
      after[key] === undefined ||
      !(MAY_CHANGE[hook].includes(key) || isDeepStrictEqual(before[key], after[key])),
  );
  if (broken)
    throw new Error(`The processor ${name} changed "${String(broken)}", which ${hook} does not permit.`);
}

/** Passes an event down the chain, and notes in `effects` each processor that changed it. */
export async function fire<H extends Hook>(
  chain: Link[],
  hook: H,
  event: Events[H],
  episode: Episode,
  effects: Effect[],
): Promise<Events[H][]> {
  let events = [event];
  for (const { name, handlers } of chain) {
    const handler = handlers[hook];
    if (!handler) continue;
    const next: Events[H][] = [];
    for (const before of events) {
      const result = (await handler(frozen(before), frozen(episode))) ?? before;
      if (Array.isArray(result) && hook !== "before_tool") {
        throw new Error(`The processor ${name} split or swallowed an event, which ${hook} does not permit.`);
      }
      const after = [result].flat() as Events[H][];
      for (const one of after) checkContract(name, hook, before, one);
      next.push(...after);
    }
    if (!isDeepStrictEqual(next, events)) effects.push({ processor: name, hook, turn: episode.turn });
    events = next;
  }
  return events;
}
