/** Packs a trajectory into the row that codec.ts describes. */
import type { Constraint, Message, ToolCall, Trajectory } from "../core/types.ts";
import {
  carriesLoss,
  type Episode,
  joined,
  type Span,
  type Step,
  type StoredCall,
  type StoredMessage,
  sharedLength,
} from "./codec.ts";
import { validate } from "./validate.ts";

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
