/** What crosses the queue. It holds no key, address or path. */
import { BudgetSpent, InputError } from "../../core/errors.ts";
import type { Split, Turn } from "../../core/types.ts";
import type { Endpoint } from "../../models/http/settings.ts";
import type { Model } from "../../models/model.ts";
import { endpointsOf } from "../budget/prices.ts";
import type { Config } from "../config.ts";
import type { Episode, Site } from "../executor.ts";

/** The data of a job. */
export interface Ticket extends Pick<Config["rollout"], "maxTokens" | "maxTurns" | "temperature"> {
  campaign: string;
  /** It runs only while the campaign's lease has this value. */
  lease: string;
  taskId: string;
  taskVersion?: string;
  split: Split;
  harnessVersion: string;
  modelVersion: string;
  /** By role, as the campaign found its models to be. */
  traits: Record<string, string>;
  /** Missing where nothing is counted. */
  budget?: Config["budget"];
  prices: Record<string, Endpoint["price"]>;
  seed: number;
  replay?: Turn[];
}

/** The errors that keep their kind on the way to the campaign, since its exit code depends on it. */
export const ERRORS = { BudgetSpent, InputError, Error };

/** Says that a job has ended. */
export interface News {
  job: string;
  lease: string;
  failure?: { kind: keyof typeof ERRORS; message: string };
}

/** Two servers of one model name may differ in these, and an episode depends on them. */
export function traitsOf(policy: Model, models: Record<string, Model> = {}): Ticket["traits"] {
  const describe = ({ tokenizer, nativeTools, unconstrained }: Model): string =>
    `${tokenizer ? "" : "no "}token ids, ${nativeTools ? "" : "no "}native tools and ${unconstrained ? "no " : ""}constraints`;
  return Object.fromEntries(
    Object.entries({ ...models, policy }).map(([role, model]) => [role, describe(model)]),
  );
}

export function ticketOf(
  { config, models, ledger }: Site,
  sender: Pick<Ticket, "campaign" | "lease">,
  { task, harness, model, seed, temperature, replay }: Episode,
): Ticket {
  const prices = Object.entries(endpointsOf(config)).map(([role, endpoint]) => [role, endpoint?.price]);
  return {
    ...sender,
    taskId: task.id,
    taskVersion: task.version,
    split: task.split,
    harnessVersion: harness.version,
    modelVersion: model.version,
    traits: traitsOf(model, models),
    maxTokens: config.rollout.maxTokens,
    maxTurns: config.rollout.maxTurns,
    budget: ledger && config.budget,
    prices: Object.fromEntries(prices),
    seed,
    temperature,
    replay,
  };
}

const ARRAYS = { promptIds: Int32Array, completionIds: Int32Array, logprobs: Float32Array };

function converted(
  turns: Turn[] | undefined,
  convert: (value: never, field: keyof typeof ARRAYS) => unknown,
) {
  const fields = Object.keys(ARRAYS) as (keyof typeof ARRAYS)[];
  return turns?.map((turn) => ({
    ...turn,
    ...Object.fromEntries(
      fields.map((field) => [field, turn[field] && convert(turn[field] as never, field)]),
    ),
  }));
}

/** JSON, with the ids and log-probs of the turns under `key` in base64, so that they arrive bit for bit. */
export function encode<K extends string>(message: { [_ in K]?: Turn[] }, key: K): string {
  const turns = converted(message[key], ({ buffer, byteOffset, byteLength }: ArrayBufferView) =>
    Buffer.from(buffer, byteOffset, byteLength).toString("base64"),
  );
  return JSON.stringify({ ...message, [key]: turns });
}

export function decode<T>(text: string, key: keyof T): T {
  const message = JSON.parse(text);
  const turns = converted(
    message[key],
    (bytes: string, field) => new ARRAYS[field](new Uint8Array(Buffer.from(bytes, "base64")).buffer),
  );
  return { ...message, [key]: turns };
}
