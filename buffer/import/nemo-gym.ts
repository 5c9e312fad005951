/** NeMo Gym rollouts: a Responses API request, its response and a reward on each line. */
import { z } from "zod";
import { hashOf } from "../../core/random.ts";
import * as run from "./run.ts";

const item = z.object({
  type: z.string().default("message"),
  role: run.role.optional(),
  content: run.content,
  summary: run.content,
  name: z.string().nullish(),
  call_id: z.string().nullish(),
  arguments: run.argumentsText,
  output: run.content,
  prompt_token_ids: run.tokenIds,
  generation_token_ids: run.tokenIds,
  generation_log_probs: run.logprobs,
});

const schema = z.object({
  responses_create_params: z.object({
    input: z.preprocess((input) => (typeof input === "string" ? [{ content: input }] : input), z.array(item)),
    instructions: z.string().nullish(),
    temperature: z.number().nullish(),
  }),
  response: z.object({
    output: z.array(item),
    model: z.string().nullish(),
    temperature: z.number().nullish(),
    incomplete_details: z.object({ reason: z.string().nullish() }).nullish(),
    usage: z.object({ input_tokens: run.count, output_tokens: run.count }).nullish(),
  }),
  reward: run.reward,
  instance_id: run.label.nullish(),
  _ng_task_index: run.count,
  _ng_rollout_index: run.count,
  agent_ref: z.object({ name: z.string() }).nullish(),
});

/** One model call gives its reasoning, then its message, then its tool calls; token ids sit on the last item. */
const ORDER = ["reasoning", "message", "function_call"];

function saidOf(items: z.infer<typeof item>[], sampled: boolean, temperature: number | null): run.Said[] {
  const said: run.Said[] = [];
  let lastRank = 0;
  for (const { type, role = "user", ...item } of items) {
    const rank = ORDER.indexOf(type);
    if (type === "function_call_output") {
      said.push({ role: "tool", content: item.output, toolCallId: item.call_id ?? undefined });
    } else if (type === "message" && role !== "assistant") said.push({ role, content: item.content });
    else if (rank >= 0) {
      const last = said.at(-1);
      const goesOn =
        last?.role === "assistant" &&
        !last.turn?.completionIds &&
        (rank > lastRank || type === "function_call");
      const reply: run.Said = goesOn ? last : { role: "assistant", content: "" };
      if (!goesOn) said.push(reply);
      lastRank = rank;
      if (type === "function_call") {
        reply.toolCalls ??= [];
        reply.toolCalls.push({
          id: item.call_id ?? undefined,
          name: item.name ?? "",
          arguments: item.arguments,
        });
      } else
        reply.content +=
          type === "reasoning" ? `<think>${item.content || item.summary}</think>` : item.content;
      const {
        prompt_token_ids: promptIds,
        generation_token_ids: completionIds,
        generation_log_probs: logprobs,
      } = item;
      reply.turn = { promptIds, completionIds, logprobs, sampled, temperature };
    }
  }
  return said;
}

export const nemoGym: run.Format = {
  name: "nemo-gym",
  marks: ["responses_create_params", "response"],
  read(value) {
    const { responses_create_params: request, response, ...record } = schema.parse(value);
    const temperature = response.temperature ?? request.temperature ?? null;
    const input = saidOf(request.input, false, temperature);
    if (request.instructions) input.unshift({ role: "system", content: request.instructions });
    const conversation = run.conversationOf([...input, ...saidOf(response.output, true, temperature)]);
    run.addTotals(conversation.turns, response.usage?.input_tokens, response.usage?.output_tokens);
    const agent = record.agent_ref?.name;
    const named = /\D/.test(record.instance_id ?? "");
    // Rows of several environments can share a file, each numbered from 0.
    const numbered = record.instance_id ?? record._ng_task_index;
    const local =
      numbered == null
        ? hashOf(input).slice(0, 12)
        : [agent, numbered].filter((part) => part != null).join("/");
    return {
      ...conversation,
      task: named ? (record.instance_id as string) : local,
      scope: named || numbered == null ? "nemo-gym" : null,
      reward: record.reward,
      status: response.incomplete_details?.reason === "max_output_tokens" ? "truncated" : undefined,
      sample: record._ng_rollout_index,
      harness: agent,
      model: response.model,
    };
  },
};
