/** Trajectories and buffers for tests, checks and benchmarks. */
import { randomOf } from "../../core/random.ts";
import type { CandidateRecord, CycleRecord, Message, Trajectory, Turn } from "../../core/types.ts";

export const CYCLE = {
  cycle: 0,
  harnessVersion: "h0",
  modelVersion: "m0",
  trainReward: 0.5,
  testReward: 0.25,
  testSuccess: 0.25,
  harnessNote: null,
  modelNote: null,
  tokens: 100,
  seconds: 1.5,
} as CycleRecord;

export const CANDIDATE = {
  id: "c1",
  cycle: 1,
  parentVersion: "h0",
  harnessVersion: "h1",
  edit: "retry bad calls",
  shipped: true,
  reason: "gained on validation",
  manifest: "{}",
  pairs: 8,
  effect: 0.25,
} as CandidateRecord;

export function turnOf(fields: Partial<Turn> = {}): Turn {
  return {
    messages: [{ role: "user", content: "What is 3 + 4?" }],
    text: "7",
    promptIds: Int32Array.of(1, 2, 3),
    completionIds: Int32Array.of(4, 5),
    logprobs: Float32Array.of(-0.5, -0.25),
    promptTokens: 3,
    completionTokens: 2,
    temperature: 1,
    constraint: null,
    finish: "stop",
    sampled: true,
    replayed: false,
    toolCalls: [],
    ...fields,
  };
}

export function trajectoryOf(id: string, fields: Partial<Trajectory> = {}): Trajectory {
  return {
    id,
    taskId: "task",
    prompt: "What is 3 + 4?",
    split: "train",
    cycle: 0,
    sample: 0,
    origin: "collect",
    harnessVersion: "h0",
    modelVersion: "m0",
    tokenizer: "vocab",
    status: "completed",
    reward: 1,
    success: null,
    feedback: null,
    expected: null,
    turns: [turnOf()],
    effects: [],
    ...fields,
  };
}

/**
 * A tool-using episode that depends only on `id`: a shared system prompt of 300 tokens, then `turnCount`
 * rounds of a 100-token observation and a 50-token reply. Tokens follow Zipf's law, and each has its own word.
 */
export function episodeOf(id: string, turnCount: number, fields: Partial<Trajectory> = {}): Trajectory {
  const random = randomOf(id);
  const draw = (count: number, from = random): number[] =>
    Array.from({ length: count }, () => Math.floor(50_000 ** from()));
  const words = (tokens: number[]): string => tokens.map((token) => (token * 31).toString(36)).join(" ");
  const context = draw(300, randomOf("system"));
  const messages: Message[] = [{ role: "system", content: words(context) }];
  let observation = draw(100);
  const prompt = words(observation);
  const turns = Array.from({ length: turnCount }, (_, index) => {
    messages.push({ role: index === 0 ? "user" : "tool", content: words(observation) });
    context.push(...observation);
    const reply = draw(50);
    observation = draw(100);
    const call = { name: "search", arguments: JSON.stringify({ query: words(reply.slice(-5)) }) };
    const turn = turnOf({
      messages: [...messages],
      text: words(reply),
      promptIds: Int32Array.from(context),
      completionIds: Int32Array.from(reply),
      logprobs: Float32Array.from(reply, () => Math.log(1 - random())),
      promptTokens: context.length,
      completionTokens: reply.length,
      toolCalls: index + 1 < turnCount ? [{ ...call, result: words(observation), error: false }] : [],
    });
    messages.push({ role: "assistant", content: turn.text, toolCalls: [call] });
    context.push(...reply);
    return turn;
  });
  return trajectoryOf(id, { prompt, turns, reward: Math.round(random()), ...fields });
}
