/** ATIF, the Agent Trajectory Interchange Format. It names no task and holds no reward: Harbor's trials do. */
import { z } from "zod";
import { hashOf } from "../../core/random.ts";
import * as run from "./run.ts";

const step = z.object({
  source: z.enum(["system", "user", "agent"]),
  message: run.content,
  model_name: z.string().nullish(),
  is_copied_context: z.boolean().nullish(),
  llm_call_count: run.count,
  tool_calls: z
    .array(z.object({ tool_call_id: z.string(), function_name: z.string(), arguments: run.argumentsText }))
    .nullish(),
  observation: z
    .object({ results: z.array(z.object({ source_call_id: z.string().nullish(), content: run.content })) })
    .nullish(),
  metrics: z
    .object({
      prompt_tokens: run.count,
      completion_tokens: run.count,
      prompt_token_ids: run.tokenIds,
      completion_token_ids: run.tokenIds,
      logprobs: run.logprobs,
    })
    .nullish(),
});

const schema = z.object({
  schema_version: z.string().regex(/^ATIF-v1\.\d+$/, "expected ATIF-v1.x"),
  agent: z.object({
    name: z.string(),
    version: z.string().nullish(),
    model_name: z.string().nullish(),
    extra: z.object({ temperature: z.number().nullish().catch(null) }).nullish(),
  }),
  steps: z.array(step),
});

/** In a `continuation` of an episode, copied steps were turns of the file before, and are only context. */
export function readAtif(value: unknown, continuation = false): run.Run {
  const { agent, steps } = schema.parse(value);
  const model = steps.find((step) => step.model_name && !step.is_copied_context)?.model_name;
  const said = steps.flatMap(
    ({ source, message, metrics, is_copied_context: copied, ...step }): run.Said[] => {
      const turn = {
        promptIds: metrics?.prompt_token_ids ?? null,
        completionIds: metrics?.completion_token_ids ?? null,
        logprobs: metrics?.logprobs ?? null,
        promptTokens: metrics?.prompt_tokens,
        completionTokens: metrics?.completion_tokens,
        temperature: agent.extra?.temperature ?? null,
        sampled: !copied && step.llm_call_count !== 0 && (step.model_name ?? model) === model,
      };
      const toolCalls = step.tool_calls?.map((call) => ({
        id: call.tool_call_id,
        name: call.function_name,
        arguments: call.arguments,
      }));
      const answers = (step.observation?.results ?? [])
        .filter(({ content }) => content || toolCalls)
        .map(
          ({ content, source_call_id }): run.Said => ({
            role: "tool",
            content,
            toolCallId: source_call_id ?? undefined,
          }),
        );
      const role = source === "agent" ? "assistant" : source;
      return [{ role, content: message, toolCalls, turn: copied && continuation ? null : turn }, ...answers];
    },
  );
  const conversation = run.conversationOf(said);
  return {
    ...conversation,
    task: hashOf(conversation.prompt || value).slice(0, 12),
    scope: "atif",
    harness: [agent.name, agent.version].filter(Boolean).join("@"),
    model: agent.model_name ?? model,
  };
}

export const atif: run.Format = {
  name: "atif",
  marks: ["schema_version", "steps"],
  read: (value) => readAtif(value),
};
