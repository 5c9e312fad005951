/** OpenAI-style `messages` with `task_id` and `reward`. */
import { z } from "zod";
import { SPLITS } from "../../core/types.ts";
import * as run from "./run.ts";

const call = z.object({ name: z.string(), arguments: run.argumentsText });

export const chatMessage = z.object({
  role: run.role,
  content: run.content,
  tool_calls: z.array(z.object({ id: z.string().nullish(), function: call })).nullish(),
  function_call: call.nullish(),
  tool_call_id: z.string().nullish(),
  is_error: z.boolean().nullish(),
  prompt_token_ids: run.tokenIds,
  completion_token_ids: run.tokenIds,
  // As a plain list, or as the chat completions API returns them.
  logprobs: z.preprocess((value) => {
    const tokens = (value as { content?: unknown } | null)?.content;
    return Array.isArray(tokens) ? tokens.map((token) => token?.logprob) : value;
  }, run.logprobs),
});

export function saidOf(message: z.infer<typeof chatMessage>, temperature: number | null = null): run.Said {
  const calls = message.function_call ? [{ id: null, function: message.function_call }] : message.tool_calls;
  return {
    role: message.role,
    content: message.content,
    toolCalls: calls?.map((call) => ({ id: call.id ?? undefined, ...call.function })),
    toolCallId: message.tool_call_id ?? undefined,
    error: message.is_error,
    turn: {
      promptIds: message.prompt_token_ids,
      completionIds: message.completion_token_ids,
      logprobs: message.logprobs,
      temperature,
    },
  };
}

const schema = z.object({
  messages: z.array(chatMessage),
  task_id: run.label,
  reward: run.reward,
  success: z.boolean().nullish(),
  trajectory_id: run.label.nullish(),
  sample: run.count,
  split: z.string().toLowerCase().pipe(z.enum(SPLITS)).nullish(),
  harness_version: run.label.nullish(),
  model_version: run.label.nullish(),
  model: z.string().nullish(),
  tokenizer: z.string().nullish(),
  temperature: z.number().nullish(),
});

export const messages: run.Format = {
  name: "messages",
  marks: ["messages"],
  read(value) {
    const record = schema.parse(value);
    const miscased = Object.keys(value as object).find(
      (key) => !(key in schema.shape) && key.toLowerCase() in schema.shape,
    );
    if (miscased) throw new Error(`${miscased}: write this field as ${miscased.toLowerCase()}`);
    return {
      ...run.conversationOf(record.messages.map((message) => saidOf(message, record.temperature))),
      task: record.task_id,
      scope: null,
      userNamed: true,
      anonymous: record.trajectory_id == null,
      reward: record.reward,
      success: record.success,
      sample: record.sample,
      split: record.split,
      harness: record.harness_version,
      model: record.model_version ?? record.model,
      tokenizer: record.tokenizer,
    };
  },
};
