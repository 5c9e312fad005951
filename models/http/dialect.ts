/** What each kind of API gives to `connect`, and what their clients share. */
import type { ModelReply, ModelRequest } from "../model.ts";
import type { Endpoint } from "./settings.ts";

export interface Dialect {
  /** It can enforce a decoding constraint. */
  constrains: boolean;
  /** One attempt. */
  send(request: ModelRequest, signal: AbortSignal): Promise<ModelReply>;
}

/** Runs attempts within an endpoint's limits, until one succeeds or no more may be made. */
export type Caller = <T>(attempt: (signal: AbortSignal) => Promise<T>) => Promise<T>;

export const NO_IDS = { promptIds: null, completionIds: null, logprobs: null };

/** Our fields with the user's on top, less those that the user set to null. */
export function bodyOf(fields: object, { body }: Endpoint): Record<string, unknown> {
  return Object.fromEntries(Object.entries({ ...fields, ...body }).filter(([, value]) => value != null));
}
