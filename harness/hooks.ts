/** The eight hooks, what a processor may change on each, and the chain that holds it to that. */
import { isDeepStrictEqual } from "node:util";
import type { z } from "zod";
import type { Constraint, Effect, Message, Status, ToolCall, ToolSpec } from "../core/types.ts";

export interface Events {
  /** `memory` names the memory entries to show. */
  task_start: { system: string; memory: string[] };
  /** Shapes this turn's request, and names the tools on offer. The episode's own history stays whole. */
  step_start: { history: Message[]; tools: string[] };
  /**
   * `last` is the text of the last message, and `append` a user message to follow it. `model` names one of
   * the config's `models`; null is the policy.
   */
  before_model: { last: string; append: string | null; constraint: Constraint | null; model: string | null };
  /** A `followUp` answers a reply without calls, so that the episode goes on. Without `train` it carries no loss. */
  after_model: {
    content: string;
    calls: ToolCall[];
    cutOff: boolean;
    followUp: string | null;
    train: boolean;
  };
  /** A call with a `refusal` is not run, and the agent reads that text as its result. */
  before_tool: { name: string; arguments: string; refusal: string | null };
  after_tool: { call: ToolCall; result: string; error: boolean };
  step_end: { turn: number };
  task_end: { status: Status; answer: string | null };
}

export type Hook = keyof Events;

export const MAY_CHANGE: { [H in Hook]: (keyof Events[H])[] } = {
  task_start: ["system", "memory"],
  step_start: ["history", "tools"],
  before_model: ["last", "append", "constraint", "model"],
  after_model: ["content", "calls", "followUp", "train"],
  before_tool: ["arguments", "refusal"],
  after_tool: ["result"],
  step_end: [],
  task_end: [],
};

/** What a processor may read of the episode. It never holds the task's answer. */
export interface Episode {
  task: { id: string; prompt: string };
  /** The sub-agent that is at work, or null for the main agent. */
  agent: string | null;
  /** After step_start, only those on offer in this turn. */
  tools: ToolSpec[];
  memory: { name: string; text: string }[];
  /** Everything after the system prompt, so far. */
  history: readonly Message[];
  /** Counts the episode's model calls from 0, those of sub-agents too. */
  turn: number;
  maxTurns: number;
  /** Prompt and completion tokens so far. */
  tokens: number;
}

/** Throw it from a handler to end the episode. The verifier still scores what was done. */
export class Interrupt extends Error {}

/** Nothing passes the event, and the fields that are returned transform it. On before_tool, a list splits or swallows it. */
type Result<H extends Hook> =
  Partial<Events[H]> | (H extends "before_tool" ? Partial<Events[H]>[] : never) | undefined;

export type Handlers = {
  [H in Hook]?: (
    event: Readonly<Events[H]>,
    episode: Readonly<Episode>,
    /** Records an effect named `PROCESSOR:label`, and changes nothing. */
    note: (label: string) => void,
  ) => Result<H> | Promise<Result<H>>;
};

export interface Processor<Schema extends z.ZodType = z.ZodType> {
  name: string;
  /** A harness holds one member of a group at most. The default is a group of its own. */
  group?: string;
  /** `last` is for guards: no code in a harness can place itself after one. */
  order?: "pre" | "post" | "last";
  /** Processors of the same order to run first, if the harness has them. */
  after?: string[];
  settings: Schema;
  /** The names, among the config's `models`, that it may route to. */
  models?(settings: z.output<Schema>): string[];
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
function frozen<T>(value: T): T {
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
  if ("refusal" in before && "refusal" in after && before.refusal !== null && after.refusal === null)
    throw new Error(`The processor ${name} lifted a refusal.`);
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
    const record = (processor: string): void => void effects.push({ processor, hook, turn: episode.turn });
    const next: Events[H][] = [];
    try {
      for (const before of events) {
        const result = await handler(frozen(before), frozen(episode), (label) => record(`${name}:${label}`));
        if (Array.isArray(result) && hook !== "before_tool") {
          throw new Error(
            `The processor ${name} split or swallowed an event, which ${hook} does not permit.`,
          );
        }
        const after = ([result].flat() as Partial<Events[H]>[]).map((fields): Events[H] => ({
          ...before,
          ...fields,
        }));
        for (const one of after) checkContract(name, hook, before, one);
        next.push(...after);
      }
    } catch (error) {
      if (error instanceof Interrupt) record(name);
      throw error;
    }
    if (!isDeepStrictEqual(next, events)) record(name);
    events = next;
  }
  return events;
}
