/** ATIF, a file for each episode. It has no field for a reward, so the labels go under `extra`. */
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { hashOf } from "../../core/random.ts";
import type { Trajectory, Turn } from "../../core/types.ts";
import { type Format, labelsOf } from "./format.ts";

function argumentsOf(json: string): object {
  try {
    const value = JSON.parse(json);
    return value?.constructor === Object ? value : { value };
  } catch {
    return { text: json };
  }
}

function agentStep(turn: Turn, index: number): object {
  const calls = turn.toolCalls.map((call, i) => ({ ...call, id: call.id ?? `call-${index}-${i}` }));
  const results = calls.flatMap(({ id, result }) =>
    result === null ? [] : { source_call_id: id, content: result },
  );
  return {
    source: "agent",
    message: turn.text,
    ...(calls.length > 0 && {
      tool_calls: calls.map((call) => ({
        tool_call_id: call.id,
        function_name: call.name,
        arguments: argumentsOf(call.arguments),
      })),
    }),
    ...(results.length > 0 && { observation: { results } }),
    ...(!turn.sampled && { is_copied_context: true }),
    metrics: {
      prompt_tokens: turn.promptTokens ?? undefined,
      completion_tokens: turn.completionTokens ?? undefined,
      prompt_token_ids: turn.promptIds ? Array.from(turn.promptIds) : undefined,
      completion_token_ids: turn.completionIds ? Array.from(turn.completionIds) : undefined,
      logprobs: turn.logprobs ? Array.from(turn.logprobs) : undefined,
    },
  };
}

/** The first request, then each reply. A user's words between two replies are those at the end of the later request. */
function stepsOf({ turns, prompt }: Trajectory): object[] {
  const own = turns.filter(({ agent }) => !agent);
  if (own.length === 0) return [{ source: "user", message: prompt }];
  return own.flatMap((turn, i) => {
    const fresh = turn.messages.slice(
      i === 0 ? 0 : turn.messages.findLastIndex(({ role }) => role === "assistant") + 1,
    );
    const said =
      i === 0 ? fresh : fresh.filter(({ role }) => role === "user" && own[i - 1].toolCalls.length === 0);
    const before = said.map(({ role, content }) =>
      role === "assistant"
        ? { source: "agent", message: content, is_copied_context: true }
        : { source: role === "system" ? role : "user", message: content },
    );
    return [...before, agentStep(turn, i)];
  });
}

export const atif: Format = {
  extension: null,
  holds: "text",
  async write(folder, chunks) {
    await mkdir(folder);
    for await (const units of chunks) {
      for (const unit of units) {
        for (const episode of unit.episodes) {
          const { id, harnessVersion, modelVersion } = episode.trajectory;
          const document = {
            schema_version: "ATIF-v1.8",
            session_id: id,
            agent: { name: "coevo", version: harnessVersion, model_name: modelVersion },
            steps: stepsOf(episode.trajectory).map((step, i) => ({ step_id: i + 1, ...step })),
            extra: labelsOf(unit, episode),
          };
          const name = /^[0-9a-f]{1,64}$/.test(id) ? id : hashOf(id);
          await writeFile(join(folder, `${name}.json`), `${JSON.stringify(document)}\n`);
        }
      }
    }
  },
};
