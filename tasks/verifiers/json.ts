/** The reply, or its last fenced block, is the same JSON value as the answer. The order of keys does not matter. */
import { isDeepStrictEqual } from "node:util";
import type { Match } from "./verifier.ts";

function parsed(text: string): unknown {
  try {
    // -0 is 0.
    return JSON.parse(text, (_, value) => (value === 0 ? 0 : value));
  } catch {
    return undefined;
  }
}

export const json: Match = {
  check: (answer) => (parsed(answer) === undefined ? "is not JSON" : undefined),
  matches(reply, answer) {
    const block = reply.split("```").at(-2)?.replace(/^json/i, "") ?? "";
    return [reply, block].some((text) => isDeepStrictEqual(parsed(text), parsed(answer)));
  },
};
