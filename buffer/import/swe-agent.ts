/** SWE-agent's .traj files, each named after its instance. They hold no reward. */
import { basename } from "node:path";
import { z } from "zod";
import type { Status } from "../../core/types.ts";
import { chatMessage, saidOf } from "./messages.ts";
import * as run from "./run.ts";

const entry = chatMessage.extend({
  action: z.string().nullish(),
  is_demo: z.boolean().nullish(),
  tool_call_ids: z.array(z.string()).nullish(),
});
const config = z.object({ agent: z.object({ model: z.object({ name: z.string() }) }) });

const schema = z.object({
  history: z.array(entry),
  trajectory: z.array(z.object({ action: z.string().nullish(), observation: z.string().nullish() })),
  info: z
    .object({
      exit_status: z.string().nullish(),
      model_stats: z.object({ tokens_sent: run.count, tokens_received: run.count }).nullish(),
    })
    .nullish(),
  replay_config: z.unknown().optional(),
});

function statusOf(exit: string): Status {
  if (exit === "submitted") return "completed";
  return exit.includes("exit_context") ? "context_overflow" : "interrupted";
}

export const sweAgent: run.Format = {
  name: "swe-agent",
  marks: ["history", "trajectory"],
  read(value, path) {
    const { history, trajectory, info, replay_config } = schema.parse(value);
    const steps = [...trajectory];
    const said = history.map((message): run.Said => {
      const plain = saidOf({ ...message, tool_call_id: message.tool_call_ids?.[0] });
      if (message.is_demo) return { ...plain, turn: null };
      if (!message.action || plain.toolCalls) return plain;
      // Without function calling, the action is a command line in the reply.
      const at = steps.findIndex(({ action }) => action === message.action);
      const result = steps.splice(0, at + 1).at(-1)?.observation ?? null;
      const command = message.action.trim();
      const call = {
        name: command.split(/\s/, 1)[0],
        arguments: JSON.stringify({ command }),
        result,
        error: false,
      };
      return { ...plain, turn: { ...plain.turn, toolCalls: [call] } };
    });
    const conversation = run.conversationOf(said);
    run.addTotals(conversation.turns, info?.model_stats?.tokens_sent, info?.model_stats?.tokens_received);
    const settings = typeof replay_config === "string" ? JSON.parse(replay_config) : replay_config;
    return {
      ...conversation,
      prompt: history.find(({ role, is_demo }) => role === "user" && !is_demo)?.content ?? "",
      task: basename(path).replace(/(\.traj|\.json)?(\.gz)?$/i, ""),
      scope: "swe-agent",
      status: statusOf(info?.exit_status ?? ""),
      feedback: info?.exit_status,
      model: config.safeParse(settings).data?.agent.model.name,
    };
  },
};
