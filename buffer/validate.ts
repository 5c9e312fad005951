/** What the buffer refuses to store. */
import { InputError } from "../core/errors.ts";
import { SPLITS, type Trajectory } from "../core/types.ts";

/** Larger rewards would overflow a group's variance. */
export const MAX_REWARD = 1e100;

export function validate({ id, split, cycle, reward, turns }: Trajectory): void {
  const refuse = (cause: string): never => {
    throw new InputError(`trajectory ${JSON.stringify(id)}: ${cause}`);
  };
  if (typeof id !== "string" || id.includes("\0")) refuse("its id must be text without NUL");
  if (!SPLITS.includes(split)) refuse(`split ${JSON.stringify(split)} is not one of ${SPLITS.join(", ")}`);
  if (cycle !== (cycle | 0) || cycle < 0) refuse(`cycle ${cycle} is not a whole number from 0`);
  if (reward !== null && !(Math.abs(reward) <= MAX_REWARD))
    refuse(`reward ${reward} is not within ±${MAX_REWARD}`);
  for (const [index, { logprobs, completionIds }] of turns.entries()) {
    if (logprobs && completionIds && logprobs.length !== completionIds.length) {
      refuse(`turn ${index} has ${logprobs.length} log-probs for ${completionIds.length} completion ids`);
    }
  }
}
