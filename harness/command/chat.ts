/** OpenAI's chat completions API. Sampling fields are not read: training needs the campaign's own. */
import { z } from "zod";
import type { Message } from "../../core/types.ts";
import {
  type Answer,
  ChoiceWord,
  type Exchange,
  FormatType,
  FunctionFields,
  FunctionType,
  JsonFields,
  MODEL,
  roleOf,
  specFrom,
  Text,
  toolFields,
  unsupported,
} from "./api.ts";

const Call = z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.string() }) });

const ChatMessage = z
  .object({
    role: z.enum(["system", "developer", "user", "assistant", "tool"]),
    content: Text.optional(),
    tool_calls: z.array(Call).nullish(),
    tool_call_id: z.string().nullish(),
  })
  .transform(
    ({ role, content = "", tool_calls, tool_call_id }): Message => ({
      role: roleOf(role),
      content,
      ...(tool_calls?.length && { toolCalls: tool_calls.map((call) => ({ id: call.id, ...call.function })) }),
      ...(tool_call_id && { toolCallId: tool_call_id }),
    }),
  );

const Named = z.object({ function: z.object({ name: z.string() }) }).transform((choice) => choice.function);

const Body = z.object({
  model: z.string().default(MODEL),
  messages: z.array(ChatMessage).min(1),
  tools: z.array(z.object({ type: FunctionType, function: FunctionFields })).nullish(),
  tool_choice: z.union([ChoiceWord, Named]).nullish(),
  stop: z.union([z.string(), z.array(z.string()).max(64)]).nullish(),
  max_tokens: z.int().positive().nullish(),
  max_completion_tokens: z.int().positive().nullish(),
  response_format: z.object({ type: FormatType, json_schema: JsonFields.optional() }).nullish(),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  n: z.literal(1, "only 1 is supported: make a request for each reply").nullish(),
  logprobs: unsupported("they are kept in the buffer"),
  functions: unsupported("use tools"),
  audio: unsupported("replies are text"),
  web_search_options: unsupported("give a function tool"),
});

function partsOf({ content, calls, cutOff, promptTokens, completionTokens }: Answer) {
  const called = calls.map(({ id, ...call }) => ({ id, type: "function", function: call }));
  return {
    called,
    message: { role: "assistant", content: content || (called.length > 0 ? null : ""), refusal: null },
    end: { logprobs: null, finish_reason: called.length > 0 ? "tool_calls" : cutOff ? "length" : "stop" },
    usage: {
      prompt_tokens: promptTokens,
      completion_tokens: completionTokens,
      total_tokens: promptTokens + completionTokens,
    },
  };
}

export const ChatExchange = Body.transform((body): Exchange => {
  const { model, messages, tools, response_format: format } = body;
  const head = ({ id }: Answer) => ({ id: `chatcmpl-${id}`, created: Math.floor(Date.now() / 1000), model });
  return {
    question: {
      messages,
      ...toolFields(tools?.map((tool) => specFrom(tool.function)) ?? [], body.tool_choice),
      stop: [body.stop ?? []].flat().filter(Boolean),
      maxTokens: body.max_completion_tokens ?? body.max_tokens ?? undefined,
      json: format && format.type !== "text" ? (format.json_schema ?? {}) : undefined,
    },
    stream: Boolean(body.stream),
    whole(answer) {
      const { called, message, end, usage } = partsOf(answer);
      const said = { ...message, ...(called.length > 0 && { tool_calls: called }) };
      return {
        ...head(answer),
        object: "chat.completion",
        choices: [{ index: 0, message: said, ...end }],
        usage,
      };
    },
    events(answer) {
      const { called, message, end, usage } = partsOf(answer);
      const deltas = [message, ...called.map((call, index) => ({ tool_calls: [{ index, ...call }] }))];
      const chunks = [
        ...deltas.map((delta) => ({ choices: [{ index: 0, delta, logprobs: null, finish_reason: null }] })),
        { choices: [{ index: 0, delta: {}, ...end }] },
        ...(body.stream_options?.include_usage ? [{ choices: [], usage }] : []),
      ].map((chunk) => JSON.stringify({ ...head(answer), object: "chat.completion.chunk", ...chunk }));
      return [...chunks, "[DONE]"].map((data) => ({ data }));
    },
  };
});
