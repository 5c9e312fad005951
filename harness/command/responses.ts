/** OpenAI's Responses API, which many agent SDKs use by default. */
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

const Item = z.discriminatedUnion(
  "type",
  [
    z.object({
      type: z.literal("message").optional(),
      role: z.enum(["system", "developer", "user", "assistant"]),
      content: Text,
    }),
    z.object({
      type: z.literal("function_call"),
      call_id: z.string(),
      name: z.string(),
      arguments: z.string(),
    }),
    z.object({ type: z.literal("function_call_output"), call_id: z.string(), output: Text }),
    z.object({ type: z.literal("item_reference"), id: z.string() }),
  ],
  "only message, function_call, function_call_output and item_reference are supported",
);
type Item = z.output<typeof Item>;

const Body = z.object({
  model: z.string().default(MODEL),
  instructions: z.string().nullish(),
  input: z.preprocess(
    (content) => (typeof content === "string" ? [{ role: "user", content }] : content),
    z.array(Item).min(1),
  ),
  tools: z.array(z.object({ type: FunctionType, ...FunctionFields.shape })).nullish(),
  tool_choice: z.union([ChoiceWord, z.object({ name: z.string() })]).nullish(),
  max_output_tokens: z.int().positive().nullish(),
  text: z.object({ format: JsonFields.extend({ type: FormatType }).nullish() }).nullish(),
  stream: z.boolean().nullish(),
  previous_response_id: z.string().nullish(),
  conversation: unsupported("send the whole conversation as input"),
  prompt: unsupported("send the prompt as instructions"),
  background: unsupported("wait for the reply"),
});

function messagesOf(instructions: string | null | undefined, items: Item[]): Message[] {
  const messages: Message[] = instructions ? [{ role: "system", content: instructions }] : [];
  for (const item of items) {
    if (item.type === "function_call") {
      if (messages.at(-1)?.role !== "assistant") messages.push({ role: "assistant", content: "" });
      const reply = messages[messages.length - 1];
      reply.toolCalls ??= [];
      reply.toolCalls.push({ id: item.call_id, name: item.name, arguments: item.arguments });
    } else if (item.type === "function_call_output") {
      messages.push({ role: "tool", content: item.output, toolCallId: item.call_id });
    } else if ("role" in item) messages.push({ role: roleOf(item.role), content: item.content });
  }
  return messages;
}

function outputOf({ id, content, calls }: Answer) {
  const status = "completed";
  const part = { type: "output_text", text: content, annotations: [], logprobs: [] };
  const message = { type: "message" as const, id: `msg_${id}`, status, role: "assistant", content: [part] };
  const called = calls.map(({ id: call_id, ...call }) => ({
    type: "function_call" as const,
    id: `fc_${call_id}`,
    status,
    call_id,
    ...call,
  }));
  return [...(content || calls.length === 0 ? [message] : []), ...called];
}

type Event = [type: string, fields: object];

function eventsOf(item: ReturnType<typeof outputOf>[number], output_index: number): Event[] {
  const at = { item_id: item.id, output_index };
  const around = (empty: object, inner: Event[]): Event[] => [
    ["output_item.added", { output_index, item: { ...item, status: "in_progress", ...empty } }],
    ...inner,
    ["output_item.done", { output_index, item }],
  ];
  if (item.type === "function_call") {
    return around({ arguments: "" }, [
      ["function_call_arguments.delta", { ...at, delta: item.arguments }],
      ["function_call_arguments.done", { ...at, name: item.name, arguments: item.arguments }],
    ]);
  }
  const [[part], inside] = [item.content, { ...at, content_index: 0 }];
  return around({ content: [] }, [
    ["content_part.added", { ...inside, part: { ...part, text: "" } }],
    ["output_text.delta", { ...inside, delta: part.text, logprobs: [] }],
    ["output_text.done", { ...inside, text: part.text, logprobs: [] }],
    ["content_part.done", { ...inside, part }],
  ]);
}

function exchangeOf(body: z.output<typeof Body>, kept: Map<string, Item[]>): Exchange {
  function recall(id: string): Item[] {
    if (!kept.has(id)) throw new Error(`This episode has no response or item ${id}.`);
    return kept.get(id) as Item[];
  }
  const items = [
    ...(body.previous_response_id ? recall(body.previous_response_id) : []),
    ...body.input.flatMap((item) => (item.type === "item_reference" ? recall(item.id) : item)),
  ];
  const format = body.text?.format;
  const responseOf = (answer: Answer) => ({
    id: `resp_${answer.id}`,
    object: "response",
    created_at: Math.floor(Date.now() / 1000),
    model: body.model,
    status: answer.cutOff ? "incomplete" : "completed",
    error: null,
    incomplete_details: answer.cutOff ? { reason: "max_output_tokens" } : null,
    output: outputOf(answer),
    tools: body.tools ?? [],
    tool_choice: "auto",
    parallel_tool_calls: true,
    usage: {
      input_tokens: answer.promptTokens,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: answer.completionTokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: answer.promptTokens + answer.completionTokens,
    },
  });
  function whole(answer: Answer): ReturnType<typeof responseOf> {
    const response = responseOf(answer);
    const said = response.output.map((item) => Item.parse(item));
    for (const [i, { id }] of response.output.entries()) kept.set(id, [said[i]]);
    kept.set(response.id, [...items, ...said]);
    return response;
  }
  return {
    question: {
      messages: messagesOf(body.instructions, items),
      ...toolFields(body.tools?.map(specFrom) ?? [], body.tool_choice),
      stop: [],
      maxTokens: body.max_output_tokens ?? undefined,
      json: format && format.type !== "text" ? format : undefined,
    },
    stream: Boolean(body.stream),
    whole,
    events(answer) {
      const response = whole(answer);
      const events: Event[] = [
        ["created", { response: { ...response, status: "in_progress", output: [], usage: null } }],
        ...response.output.flatMap(eventsOf),
        [response.status, { response }],
      ];
      return events.map(([name, fields], sequence_number) => {
        const type = `response.${name}`;
        return { event: type, data: JSON.stringify({ type, sequence_number, ...fields }) };
      });
    },
  };
}

/** For one episode, whose later requests may name what the earlier ones were given. */
export function responsesApi(): z.ZodType<Exchange> {
  const kept = new Map<string, Item[]>();
  return Body.transform((body) => exchangeOf(body, kept));
}
