/**
 * A trajectory as one row that holds each thing once. Distinct strings, messages and constraints sit in
 * `texts`, `pool` and `constraints`, and are named by their place there, from 1 as in SQL. Token ids sit on
 * one `tape`: a prompt is spans of it, and adds only what follows the prefix it shares with the turn before.
 */
import type { Constraint, Message, ToolCall, Trajectory, Turn } from "../core/types.ts";
import { validate } from "./validate.ts";

/** From `start` up to `stop`, counted from 0. */
interface Span {
  start: number;
  stop: number;
}

interface StoredCall {
  id: string | null;
  name: string;
  arguments: number;
}

interface StoredMessage {
  role: Message["role"];
  content: number;
  calls: StoredCall[] | null;
  answers: string | null;
}

interface Step extends Pick<Turn, "temperature" | "finish" | "sampled" | "replayed"> {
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

class Pool<T> {
  readonly items: T[] = [];
  private readonly places = new Map<string, number>();

  add(item: T, key: string = JSON.stringify(item)): number {
    if (!this.places.has(key)) this.places.set(key, this.items.push(item));
    return this.places.get(key) as number;
  }
}

/** Calls `compute` once for each object: turns usually share their messages and constraints. */
function once<K, V>(compute: (key: K) => V): (key: K) => V {
  const results = new Map<K, V>();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key) as V;
  };
}

class Tape {
  readonly parts: ArrayLike<number>[] = [];
  private length = 0;

  add(values: ArrayLike<number>): Span {
    this.parts.push(values);
    const start = this.length;
    this.length += values.length;
    return { start, stop: this.length };
  }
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
function sharedLength(ids: Int32Array, previous: Turn | undefined): number {
  let length = 0;
  for (const part of [previous?.promptIds, previous?.completionIds]) {
    for (let i = 0; part && i < part.length; i++, length++) if (part[i] !== ids[length]) return length;
  }
  return length;
}

/** The spans of the first `length` tokens of `spans`, then `next`, with neighbours merged. */
function extended(spans: Span[], length: number, next: Span): Span[] {
  const result: Span[] = [];
  const push = (start: number, stop: number): void => {
    const last = result.at(-1);
    if (last?.stop === start) last.stop = stop;
    else if (stop > start) result.push({ start, stop });
  };
  let left = length;
  for (const { start, stop } of spans) {
    const taken = Math.min(left, stop - start);
    push(start, start + taken);
    left -= taken;
  }
  push(next.start, next.stop);
  return result;
}

function total(counts: (number | null)[]): number | null {
  return counts.reduce((sum, count) => (count === null ? sum : (sum ?? 0) + count), null);
}

export function carriesLoss({ sampled, temperature, promptIds, completionIds, logprobs }: Turn): boolean {
  return Boolean(sampled && temperature !== 0 && promptIds?.length && completionIds?.length && logprobs);
}

export function encode(trajectory: Trajectory): Episode {
  validate(trajectory);
  const { turns, closing, ...summary } = trajectory;
  const [texts, pool, constraints] = [new Pool<string>(), new Pool<StoredMessage>(), new Pool<Constraint>()];
  const [tape, scores] = [new Tape(), new Tape()];
  const text = (value: string): number => texts.add(value, value);
  const call = ({ id, name, arguments: json }: ToolCall): StoredCall => ({
    id: id ?? null,
    name,
    arguments: text(json),
  });
  const constraint = once((value: Constraint) => constraints.add(value));
  const message = once(({ role, content, toolCalls, toolCallId }: Message) =>
    pool.add({
      role,
      content: text(content),
      calls: toolCalls?.map(call) ?? null,
      answers: toolCallId ?? null,
    }),
  );

  let seen: Span[] = [];
  const steps = turns.map((turn, index): Step => {
    const shared = turn.promptIds ? sharedLength(turn.promptIds, turns[index - 1]) : 0;
    const prompt = turn.promptIds && extended(seen, shared, tape.add(turn.promptIds.subarray(shared)));
    const completion = turn.completionIds && tape.add(turn.completionIds);
    seen = [...(prompt ?? []), ...(completion ? [completion] : [])];
    return {
      messages: turn.messages.map(message),
      text: text(turn.text),
      prompt,
      completion,
      logprobs: turn.logprobs && scores.add(turn.logprobs),
      prompt_tokens: turn.promptTokens,
      completion_tokens: turn.completionTokens,
      temperature: turn.temperature,
      constraint: turn.constraint && constraint(turn.constraint),
      finish: turn.finish,
      sampled: turn.sampled,
      replayed: turn.replayed,
      tools: turn.tools ? text(JSON.stringify(turn.tools)) : null,
      calls: turn.calls ? text(JSON.stringify(turn.calls)) : null,
      model: turn.model ?? null,
      agent: turn.agent ?? null,
    };
  });
  const last = turns.at(-1);
  return {
    ...summary,
    // As it will read back: UTF-8 has no lone surrogates.
    id: Buffer.from(summary.id).toString(),
    turnCount: turns.length,
    promptTokens: total(turns.map((turn) => turn.promptTokens)),
    completionTokens: total(turns.map((turn) => turn.completionTokens)),
    trainable: turns.some(carriesLoss),
    steps,
    calls: turns.flatMap(({ toolCalls }, turn) =>
      toolCalls.map((record) => ({
        turn,
        ...call(record),
        result: record.result === null ? null : text(record.result),
        error: record.error,
      })),
    ),
    reply: last
      ? message({ role: "assistant", content: last.text, toolCalls: last.toolCalls[0] && last.toolCalls })
      : null,
    closing: closing?.map(message) ?? null,
    texts: texts.items,
    pool: pool.items,
    constraints: constraints.items,
    tape: joined(Int32Array, tape.parts),
    scores: joined(Float32Array, scores.parts),
  };
}

/** The turns' ids and log-probs are views of shared arrays: copy one before changing it. */
export function decode(episode: Episode): Trajectory {
  const { texts, tape, scores, constraints, pool, steps, calls, closing } = episode;
  const call = ({ id, name, arguments: place }: StoredCall): ToolCall => ({
    ...(id !== null && { id }),
    name,
    arguments: texts[place - 1],
  });
  const messages = pool.map(
    (stored): Message => ({
      role: stored.role,
      content: texts[stored.content - 1],
      ...(stored.calls && { toolCalls: stored.calls.map(call) }),
      ...(stored.answers !== null && { toolCallId: stored.answers }),
    }),
  );
  const messagesAt = (places: ArrayLike<number>): Message[] =>
    messages.length === 0 ? [] : Array.from(places, (place) => messages[place - 1]);
  const ids = ({ start, stop }: Span): Int32Array => tape.subarray(start, stop);
  const turns = steps.map(
    (step): Turn => ({
      messages: messagesAt(step.messages),
      text: texts[step.text - 1],
      promptIds:
        step.prompt &&
        (step.prompt.length === 1 ? ids(step.prompt[0]) : joined(Int32Array, step.prompt.map(ids))),
      completionIds: step.completion && ids(step.completion),
      logprobs: step.logprobs && scores.subarray(step.logprobs.start, step.logprobs.stop),
      promptTokens: step.prompt_tokens,
      completionTokens: step.completion_tokens,
      temperature: step.temperature,
      constraint: step.constraint === null ? null : constraints[step.constraint - 1],
      finish: step.finish,
      sampled: step.sampled,
      replayed: step.replayed,
      ...(step.tools && texts.length > 0 && { tools: JSON.parse(texts[step.tools - 1]) }),
      ...(step.calls && texts.length > 0 && { calls: JSON.parse(texts[step.calls - 1]) }),
      ...(step.model && { model: step.model }),
      ...(step.agent && { agent: step.agent }),
      toolCalls: [],
    }),
  );
  for (const stored of calls) {
    const result = stored.result === null ? null : texts[stored.result - 1];
    turns[stored.turn].toolCalls.push({ ...call(stored), result, error: stored.error });
  }
  // Field by field: copying with a rest pattern would take most of an export's time.
  const trajectory: Trajectory = {
    id: episode.id,
    taskId: episode.taskId,
    prompt: episode.prompt,
    split: episode.split,
    cycle: episode.cycle,
    sample: episode.sample,
    origin: episode.origin,
    harnessVersion: episode.harnessVersion,
    modelVersion: episode.modelVersion,
    tokenizer: episode.tokenizer,
    status: episode.status,
    reward: episode.reward,
    success: episode.success,
    feedback: episode.feedback,
    expected: episode.expected,
    effects: episode.effects,
    turns,
  };
  if (episode.taskVersion) trajectory.taskVersion = episode.taskVersion;
  if (closing) trajectory.closing = messagesAt(closing);
  return trajectory;
}
