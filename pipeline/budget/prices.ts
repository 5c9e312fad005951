/** Which endpoint each role has, and what its tokens cost. It loads nothing, since `coevo status` needs it. */
import type { Endpoint } from "../../models/http/settings.ts";
import type { Config } from "../config.ts";

/** By role. A role that runs in this process has none. */
export function endpointsOf({
  policy,
  models,
  evolve: { agent },
}: Config): Record<string, Endpoint | undefined> {
  const served = policy.provider === "embedded" ? undefined : policy;
  return { ...models, policy: served, meta: agent?.provider === "policy" ? served : agent };
}

export const costOf = (price: NonNullable<Endpoint["price"]>, prompt: number, completion: number): number =>
  (price.input * prompt + price.output * completion) / 1e6;
