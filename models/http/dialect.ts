/** What each kind of API gives to `connect`, and what their clients share. */
import { Agent, fetch } from "undici";
import type { ModelReply, ModelRequest } from "../model.ts";
import { type Endpoint, urlOf } from "./settings.ts";

export interface Dialect {
  /** It can enforce a decoding constraint. */
  constrains: boolean;
  /** One attempt. */
  send(request: ModelRequest, signal: AbortSignal): Promise<ModelReply>;
}

/** Runs attempts within an endpoint's limits, until one succeeds or no more may be made. */
export type Caller = <T>(attempt: (signal: AbortSignal) => Promise<T>) => Promise<T>;

export const NO_IDS = { promptIds: null, completionIds: null, logprobs: null };

/** Node's own fetch gives up after 300 s whatever the timeout is. */
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

export function clientOptions(endpoint: Endpoint, key: string | undefined) {
  return {
    baseURL: urlOf(endpoint),
    // Without a key, the clients would take one from the environment.
    apiKey: key ?? "none",
    // Their retries cover neither a stalled body nor broken JSON, and would not count against a rate limit.
    maxRetries: 0,
    timeout: Math.ceil(1000 * endpoint.timeout) + 1000,
    // A redirect would carry the key to another address.
    fetch: ((url: string, init: object) =>
      fetch(url, { ...init, dispatcher, redirect: "manual" })) as unknown as typeof globalThis.fetch,
  };
}

/** Our fields with the user's on top, less those that the user set to null. */
export function bodyOf(fields: object, { body }: Endpoint): Record<string, unknown> {
  return Object.fromEntries(Object.entries({ ...fields, ...body }).filter(([, value]) => value != null));
}
