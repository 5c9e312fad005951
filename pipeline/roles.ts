/** The models of a campaign, each set on its own: the policy, the meta-agent, and those of sub-agents and routes. */
import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { InputError } from "../core/errors.ts";
import type { HarnessSet } from "../harness/variants.ts";
import { type Endpoint, keyVariable } from "../models/http/settings.ts";
import type { Model } from "../models/model.ts";
import type { Meter } from "./budget/meter.ts";
import { type Config, evolves, trains } from "./config.ts";
import type { Listener } from "./events.ts";
import type { Policy } from "./policy.ts";

export interface Roles {
  policy: Policy;
  models: Record<string, Model>;
  /** Null where the meta-agent is the policy, or there is none. */
  meta: Model | null;
  /** The values of the keys in use. */
  secrets: string[];
}

/** By role. A role that runs in this process has none. */
export function endpointsOf({
  policy,
  models,
  evolve: { agent },
}: Config): Record<string, Endpoint | undefined> {
  const served = policy.provider === "embedded" ? undefined : policy;
  return { ...models, policy: served, meta: agent?.provider === "policy" ? served : agent };
}

/** Throws if the harness routes to a model that the config lacks. */
export function checkRoles({ models }: Config, harness: HarnessSet): void {
  const unknown = harness.variants
    .flatMap((variant) => variant.models)
    .find((name) => !Object.hasOwn(models, name));
  if (unknown)
    throw new InputError(`The harness uses the model "${unknown}". Add it to the config, under models.`);
}

function checkProgram(key: string, program: string): void {
  const folders = isAbsolute(program) ? [""] : (process.env.PATH ?? "").split(delimiter);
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

async function policyOf(
  config: Config,
  dir: string,
  emit: Listener,
  temperatures: number[],
): Promise<Policy> {
  const { policy, mode } = config;
  if (policy.provider === "embedded")
    return (await import("./embedded-policy.ts")).embeddedPolicy(config, dir, emit);
  const { command } = config.train;
  if (command && trains(config))
    return (await import("./served-policy.ts")).servedPolicy(config, policy, command, dir);
  const model = await open("policy", policy, temperatures);
  const cause = model.tokenizer
    ? "a served model needs train.command"
    : `${policy.model} gives no token ids to train on`;
  const refusal = new InputError(`mode: ${mode} trains the policy, but ${cause}. Set mode: harness-only.`);
  if (trains(config)) throw refusal;
  return { tokenizer: model.tokenizer, serve: async () => model, update: () => Promise.reject(refusal) };
}

/** Tries every endpoint that the mode needs. `given` takes the place of the config's policy. */
export async function connectRoles(
  config: Config,
  dir: string,
  emit: Listener,
  given?: Policy,
): Promise<Roles> {
  const { rollout, evolve } = config;
  const { agent, command } = evolves(config) ? evolve : { agent: undefined, command: undefined };
  if (command) checkProgram("evolve.command", command.run[0]);
  if (trains(config) && config.train.command) checkProgram("train.command", config.train.command.run[0]);
  const temperatures = [rollout.temperature, rollout.evalTemperature];
  const models: Roles["models"] = {};
  for (const [name, endpoint] of Object.entries(config.models)) {
    models[name] = await open(`models.${name}`, endpoint, temperatures);
  }
  const isOwn = agent && agent.provider !== "policy";
  const meta = isOwn ? await open("evolve.agent", { ...agent, tools: "text" }, [evolve.temperature]) : null;
  const variables = Object.values(endpointsOf(config)).flatMap(
    (endpoint) => (endpoint && keyVariable(endpoint)) ?? [],
  );
  const passed = command?.env.filter((name) => /KEY|TOKEN|SECRET|PASSWORD/.test(name)) ?? [];
  const secrets = [...variables, ...passed].flatMap((name) => process.env[name]?.trim() ?? []);
  return { policy: given ?? (await policyOf(config, dir, emit, temperatures)), models, meta, secrets };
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
