/** Replay: an episode takes a recorded episode's replies for as long as it makes the same requests. */
import { isDeepStrictEqual } from "node:util";
import type { Turn } from "../core/types.ts";
import type { ModelRequest } from "../models/model.ts";

export type Request = Omit<ModelRequest, "seed" | "maxTokens">;

/**
 * The recorded answer to the next request, or null once any request has differed. Tools still run, so
 * an environment that answers otherwise this time changes the request, and the model is called.
 */
export function replayed(recorded: Turn[], sofar: Turn[], request: Request): Turn | null {
  const turn = recorded[sofar.length];
  if (!turn || sofar.some((earlier) => !earlier.replayed)) return null;
  const same = (Object.keys(request) as (keyof Request)[]).every((key) =>
    isDeepStrictEqual(request[key], turn[key]),
  );
  return same ? { ...turn, sampled: false, replayed: true, toolCalls: [] } : null;
}
