/** Runs tickets on a worker, with the worker's own tasks, endpoints and keys. */

import type { Redis } from "ioredis";
import PQueue from "p-queue";
import { scratchPath } from "../../core/watchdog.ts";
import { watchCode } from "../../harness/command/code.ts";
import { type Outcome, runEpisode } from "../../harness/episode.ts";
import type { Harness } from "../../harness/harness.ts";
import { adaptersOf } from "../../models/http/adapters.ts";
import { connect } from "../../models/http/connect.ts";
import type { Endpoint } from "../../models/http/settings.ts";
import type { Model } from "../../models/model.ts";
import type { Environment, Task } from "../../tasks/environment.ts";
import { meterOf } from "../budget/meter.ts";
import { endpointsOf } from "../budget/prices.ts";
import { type Config, temperaturesOf } from "../config.ts";
import type { Listener } from "../events.ts";
import { BASE, type Policy } from "../policy.ts";
import { connectRoles } from "../roles.ts";
import { sharedLedger } from "./allowance.ts";
import { fetchHarness, withAdapter } from "./files.ts";
import { type Ticket, traitsOf } from "./messages.ts";
import { keysOf } from "./redis.ts";

export interface Runner {
  secrets: string[];
  run(ticket: Ticket, environment: Environment, task: Task): Promise<Outcome>;
}

/** Keeps the `size` values that were used last, and no failure. */
function cache<T>(size: number): (key: string, load: () => Promise<T>) => Promise<T> {
  const values = new Map<string, Promise<T>>();
  return (key, load) => {
    const value = values.get(key) ?? load();
    if (!values.delete(key)) value.catch(() => values.delete(key));
    values.set(key, value);
    for (const old of [...values.keys()].slice(0, -size)) values.delete(old);
    return value;
  };
}

/** A served model's versions, by name. It is the campaign that loads them into the server. */
function namedPolicy(config: Config, endpoint: Endpoint): Policy {
  const temperatures = temperaturesOf(config);
  return {
    tokenizer: null,
    async serve(version) {
      const target = version === BASE ? endpoint : await adaptersOf(endpoint).reach(version);
      return { ...(await connect(target, { temperatures })), version };
    },
    update: () => Promise.reject(new Error("A worker does not train.")),
  };
}

/** Tries the endpoints, so that a worker with a bad key never takes a job. */
export async function openRunner(
  config: Config,
  redis: Redis,
  emit: Listener,
  signal: AbortSignal,
): Promise<Runner> {
  const dir = scratchPath("worker");
  const [harnesses, versions, casts] = [cache<Harness>(64), cache<Model>(8), cache<Record<string, Model>>(8)];
  const checkCode = watchCode(config.agent);
  const loading = new PQueue({ concurrency: 1 });
  const named = config.policy.provider === "embedded" ? undefined : namedPolicy(config, config.policy);
  const { policy, models, secrets } = await connectRoles({ ...config, mode: "frozen" }, dir, emit, named);
  // A server that is reloaded for each version may not be serving the base model now.
  if (!config.train.command?.reload) await versions(BASE, () => policy.serve(BASE));

  function modelOf(key: string, version: string): Promise<Model> {
    const serve = () => policy.serve(version);
    if (named || version === BASE) return versions(version, serve);
    return versions(key, () => loading.add(() => withAdapter(redis, key, [dir, version], serve)));
  }

  /** The ticket's models by role, under the campaign's caps and prices. */
  async function castOf(ticket: Ticket): Promise<Record<string, Model>> {
    const { files, allowance } = keysOf(ticket.campaign);
    const model = await modelOf(files(ticket.modelVersion), ticket.modelVersion);
    for (const [role, own] of Object.entries(traitsOf(model, models))) {
      if (own !== ticket.traits[role])
        throw new Error(`${role}: its endpoint has ${own}, and the campaign's has ${ticket.traits[role]}.`);
    }
    const { budget, prices } = ticket;
    const ledger = sharedLedger(redis, allowance);
    const meter = meterOf(
      budget ?? { cycle: {}, campaign: {} },
      budget ? ledger : { ...ledger, add() {} },
      signal,
    );
    const cast = Object.entries({ ...models, policy: model }).map(([role, member]) => {
      const endpoint = endpointsOf(config)[role];
      return [role, meter(member, endpoint && { ...endpoint, price: prices[role] })];
    });
    return Object.fromEntries(cast);
  }

  async function run(ticket: Ticket, environment: Environment, task: Task): Promise<Outcome> {
    const { lease, modelVersion, maxTokens, maxTurns, seed, temperature, replay } = ticket;
    const key = keysOf(ticket.campaign).files(ticket.harnessVersion);
    const harness = await harnesses(key, () => fetchHarness(redis, key));
    const { policy: model, ...others } = await casts(`${lease} ${modelVersion}`, () => castOf(ticket));
    const episode = { task, harness, model, seed, temperature, replay, maxTokens, maxTurns, secrets };
    return runEpisode(environment, { ...episode, agent: config.agent, models: others }).finally(checkCode);
  }

  return { secrets, run };
}
