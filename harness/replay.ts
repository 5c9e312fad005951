/** Replay: an episode takes a recorded episode's replies for as long as it makes the same requests. */
import { isDeepStrictEqual } from "node:util";
import type { Turn } from "../core/types.ts";

/** All that decides a reply, besides the seed and the campaign's fixed settings. */
export type Request = Pick<Turn, "messages" | "constraint" | "tools" | "model" | "agent"> & {
  temperature: number;
};

/**
 * The recorded answer to the next request, or null once any request has differed. Tools still run, so
 * an environment that answers otherwise this time changes the request, and the model is called.
 */
export function replayed(recorded: Turn[], sofar: Turn[], request: Request): Turn | null {
  const turn = recorded[sofar.length];
  if (!turn || sofar.some((earlier) => !earlier.replayed)) return null;
  const same =
    (["messages", "temperature", "constraint", "model", "agent"] as const).every((key) =>
      isDeepStrictEqual(request[key], turn[key]),
    ) &&
    // As text, because the order of a schema's keys shows in the prompt.
    JSON.stringify(request.tools) === JSON.stringify(turn.tools);
  return same ? { ...turn, sampled: false, replayed: true, toolCalls: [] } : null;
}
