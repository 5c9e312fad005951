/**
 * A trajectory as one row that holds each thing once. Distinct strings, messages and constraints sit in
 * `texts`, `pool` and `constraints`, and are named by their place there, from 1 as in SQL. Token ids sit on
 * one `tape`: a prompt is spans of it, and adds only what follows the prefix it shares with the turn before.
 */
import type { Constraint, Message, Trajectory, Turn } from "../core/types.ts";

/** From `start` up to `stop`, counted from 0. */
export interface Span {
  start: number;
  stop: number;
}

export interface StoredCall {
  id: string | null;
  name: string;
  arguments: number;
}

export interface StoredMessage {
  role: Message["role"];
  content: number;
  calls: StoredCall[] | null;
  answers: string | null;
}

export interface Step extends Pick<Turn, "temperature" | "finish" | "sampled" | "replayed"> {
  messages: ArrayLike<number>;
  text: number;
  prompt: Span[] | null;
  completion: Span | null;
  logprobs: Span | null;
  prompt_tokens: number | null;
  completion_tokens: number | null;
  constraint: number | null;
  /** Both are JSON, in `texts`. */
  tools: number | null;
  calls: number | null;
  model: string | null;
  agent: string | null;
}

export interface Episode extends Omit<Trajectory, "turns" | "closing"> {
  turnCount: number;
  promptTokens: number | null;
  completionTokens: number | null;
  trainable: boolean;
  texts: string[];
  tape: Int32Array;
  scores: Float32Array;
  constraints: Constraint[];
  pool: StoredMessage[];
  steps: Step[];
  calls: (StoredCall & { turn: number; result: number | null; error: boolean })[];
  /** The last turn's reply as a message; earlier replies are in the requests that follow them. */
  reply: number | null;
  closing: ArrayLike<number> | null;
}

export function joined<A extends Int32Array | Float32Array | Uint8Array>(
  Type: new (length: number) => A,
  parts: ArrayLike<number>[],
): A {
  const all = new Type(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    all.set(part, offset);
    offset += part.length;
  }
  return all;
}

/** How many of `ids` repeat the prompt and then the completion of `previous`. */
export function sharedLength(ids: Int32Array, previous: Turn | undefined): number {
  let length = 0;
  for (const part of [previous?.promptIds, previous?.completionIds]) {
    for (let i = 0; part && i < part.length; i++, length++) if (part[i] !== ids[length]) return length;
  }
  return length;
}

export function carriesLoss({ sampled, temperature, promptIds, completionIds, logprobs }: Turn): boolean {
  return Boolean(sampled && temperature !== 0 && promptIds?.length && completionIds?.length && logprobs);
}

/** The same in SQL, for `s` among an episode's `steps`. */
export const CARRIES_LOSS = `s.sampled AND s.temperature IS DISTINCT FROM 0 AND len(s.prompt) > 0
  AND s.completion.stop > s.completion.start AND s.logprobs IS NOT NULL`;
