/** Unpacks the row that codec.ts describes. */
import type { Message, ToolCall, Trajectory, Turn } from "../core/types.ts";
import { type Episode, joined, type Span, type StoredCall } from "./codec.ts";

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
