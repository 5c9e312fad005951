/** The models of a campaign, each set on its own: the policy, the meta-agent, and those of sub-agents and routes. */

import { existsSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { InputError } from "../core/errors.ts";
import { keysAmong } from "../core/variables.ts";
import { checkUsable } from "../harness/command/usable.ts";
import type { HarnessSet } from "../harness/variants.ts";
import { type Endpoint, keyVariable } from "../models/http/settings.ts";
import type { Model } from "../models/model.ts";
import type { Meter } from "./budget/meter.ts";
import { endpointsOf } from "./budget/prices.ts";
import { type Config, evolves, temperaturesOf, trains } from "./config.ts";
import type { Listener } from "./events.ts";
import type { Policy } from "./policy.ts";
import { passwordsOf } from "./queue/settings.ts";

export interface Roles {
  policy: Policy;
  models: Record<string, Model>;
  /** Null where the meta-agent is the policy, or there is none. */
  meta: Model | null;
  /** The values of the keys in use. */
  secrets: string[];
}

export function secretsOf(config: Config): string[] {
  const variables = Object.values(endpointsOf(config)).flatMap(
    (endpoint) => (endpoint && keyVariable(endpoint)) ?? [],
  );
  const passed = config.evolve.command?.env ?? [];
  return [
    ...variables.flatMap((name) => process.env[name]?.trim() ?? []),
    ...keysAmong(passed),
    ...passwordsOf(config.queue),
  ];
}

/** Throws if the harness routes to a model that the config lacks, or holds what cannot act on its agent. */
export function checkRoles({ models, agent }: Config, harness: HarnessSet): void {
  if (agent) harness.variants.forEach(checkUsable);
  const unknown = harness.variants
    .flatMap((variant) => variant.models)
    .find((name) => !Object.hasOwn(models, name));
  if (unknown)
    throw new InputError(`The harness uses the model "${unknown}". Add it to the config, under models.`);
}

export function checkProgram(key: string, program: string): void {
  const folders = program !== basename(program) ? [""] : (process.env.PATH ?? "").split(delimiter);
  const endings = ["", ...(process.env.PATHEXT?.split(delimiter) ?? [])];
  if (!folders.some((folder) => endings.some((ending) => existsSync(join(folder, program + ending))))) {
    throw new InputError(`${key}: there is no program ${program}.`);
  }
}

async function open(key: string, endpoint: Endpoint, temperatures: number[]): Promise<Model> {
  const { connect } = await import("../models/http/connect.ts");
  return connect(endpoint, { temperatures }).catch((error) => {
    error.message = `${key}: ${error.message}`;
    throw error;
  });
}

async function policyOf(config: Config, dir: string, emit: Listener): Promise<Policy> {
  const { policy, mode } = config;
  if (policy.provider === "embedded")
    return (await import("./embedded-policy.ts")).embeddedPolicy(config, dir, emit);
  const { command } = config.train;
  if (command && trains(config))
    return (await import("./served-policy.ts")).servedPolicy(config, policy, command, dir);
  const model = await open("policy", policy, temperaturesOf(config));
  const cause = model.tokenizer
    ? "a served model needs train.command"
    : `${policy.model} gives no token ids to train on`;
  const refusal = new InputError(`mode: ${mode} trains the policy, but ${cause}. Set mode: harness-only.`);
  if (trains(config)) throw refusal;
  return { tokenizer: model.tokenizer, serve: async () => model, update: () => Promise.reject(refusal) };
}

async function connectHelpers(config: Config): Promise<Omit<Roles, "policy">> {
  const { evolve } = config;
  const { agent, command } = evolves(config) ? evolve : { agent: undefined, command: undefined };
  if (command) checkProgram("evolve.command", command.run[0]);
  if (trains(config) && config.train.command) checkProgram("train.command", config.train.command.run[0]);
  const models: Roles["models"] = {};
  for (const [name, endpoint] of Object.entries(config.models)) {
    models[name] = await open(`models.${name}`, endpoint, temperaturesOf(config));
  }
  const isOwn = agent && agent.provider !== "policy";
  const meta = isOwn ? await open("evolve.agent", { ...agent, tools: "text" }, [evolve.temperature]) : null;
  return { models, meta, secrets: secretsOf(config) };
}

/** Tries every endpoint that the mode needs. `given` takes the place of the config's policy. */
export async function connectRoles(
  config: Config,
  dir: string,
  emit: Listener,
  given?: Policy,
): Promise<Roles> {
  return { ...(await connectHelpers(config)), policy: given ?? (await policyOf(config, dir, emit)) };
}

/** Like `connectRoles`, but it loads nothing: no embedded model, and no weights into a server. Says what it left out. */
export async function tryRoles(config: Config, dir: string): Promise<string | null> {
  await connectHelpers(config);
  const { policy, train } = config;
  if (policy.provider === "embedded") return "the embedded model is not loaded";
  if (trains(config) && train.command?.reload)
    return "the policy is not tried: that would run train.command.reload";
  await policyOf(config, dir, () => {});
  return null;
}

/** The same roles, with every call going through `meter`. */
export function meteredRoles(config: Config, roles: Roles, meter: Meter): Roles {
  const { policy, models, meta } = roles;
  const endpoints = endpointsOf(config);
  return {
    ...roles,
    policy: {
      tokenizer: policy.tokenizer,
      serve: async (version) => meter(await policy.serve(version), endpoints.policy),
      update: (...args) => policy.update(...args),
    },
    models: Object.fromEntries(
      Object.entries(models).map(([name, model]) => [name, meter(model, endpoints[name])]),
    ),
    meta: meta && meter(meta, endpoints.meta),
  };
}
