/** OpenAI-style chats, an episode a line. It needs no token ids, and `coevo import` reads it back. */
import type { Message, Trajectory } from "../../core/types.ts";
import { jsonLines, labelsOf } from "./format.ts";

/** The agent's last request as it was sent, its reply, and whatever answered that. */
function conversationOf({ turns, closing = [] }: Trajectory): Message[] {
  const last = turns.findLast(({ agent }) => !agent);
  if (!last) return closing;
  // A call that is written in the text is already there.
  const toolCalls = last.calls ?? (closing.length > 0 || last.text === "" ? last.toolCalls : []);
  return [...last.messages, { role: "assistant", content: last.text, toolCalls }, ...closing];
}

export const messages = jsonLines("text", (unit) =>
  unit.episodes.map((episode) => ({
    ...labelsOf(unit, episode),
    messages: conversationOf(episode.trajectory).map(({ role, content, toolCalls, toolCallId }) => ({
      role,
      content,
      tool_calls: toolCalls?.length
        ? toolCalls.map(({ id, name, arguments: json }) => ({
            id,
            type: "function",
            function: { name, arguments: json },
          }))
        : undefined,
      tool_call_id: toolCallId,
    })),
  })),
);
