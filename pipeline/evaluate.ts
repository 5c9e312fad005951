/** Scores one harness and one model on one split. It stores nothing. */
import { resolve } from "node:path";
import { InputError } from "../core/errors.ts";
import type { Split, Status, Trajectory } from "../core/types.ts";
import { without } from "../harness/harness.ts";
import { tokensOf, withoutRequests } from "../harness/run.ts";
import { type HarnessSet, readHarnessSet, rerouted } from "../harness/variants.ts";
import { identityOf } from "../models/model.ts";
import { type Environment, tasksOf } from "../tasks/environment.ts";
import { loadTasks } from "../tasks/sources.ts";
import type { Config } from "./config.ts";
import type { Listener } from "./events.ts";
import { openExecutor } from "./executor.ts";
import { refuseIfRunning, withCampaign } from "./folder.ts";
import { findHarness } from "./harnesses.ts";
import { BASE, type Policy } from "./policy.ts";
import { checkRoles, connectRoles } from "./roles.ts";
import { rollouts } from "./rollouts.ts";
import { scoreOf } from "./steps/step.ts";
import { priced, type Usage } from "./usage.ts";

export interface EvalOptions {
  /** A harness folder. The default is the campaign's current harness, or without `dir` the config's. */
  harness?: string;
  /** A campaign, for its current harness and, if the config names the model that it trained, its latest version. */
  dir?: string;
  split?: Split;
  /** Components to take out first. */
  without?: string[];
  /** Episodes per task. */
  samples?: number;
  onEvent?: Listener;
  /** Takes the place of the config's policy. No worker has it, so the episodes run in this process. */
  policy?: Policy;
}

export interface Evaluation {
  harnessVersion: string;
  modelVersion: string;
  split: Split;
  tasks: number;
  /** An episode with an error counts as a failure. */
  reward: number | null;
  success: number | null;
  /** Wilson's 95% interval for `success`, with the task as the unit. */
  interval: [number, number] | null;
  statuses: Partial<Record<Status, number>>;
  /** Why the first episode with the status `error` had it. */
  error: string | null;
  tokensPerSuccess: number | null;
  usage: Usage[];
}

function wilson(share: number, count: number): [number, number] {
  const z2 = 1.96 ** 2;
  const centre = share * count + z2 / 2;
  const spread = Math.sqrt(z2 * (count * share * (1 - share) + z2 / 4));
  return [Math.max(0, (centre - spread) / (count + z2)), Math.min(1, (centre + spread) / (count + z2))];
}

function ablated(harness: HarnessSet, component: string): HarnessSet {
  const rest = rerouted(harness, (variant) => without(variant, component));
  if (rest.version !== harness.version) return rest;
  const paths = new Set(harness.variants.flatMap(({ files }) => Object.keys(files)));
  throw new InputError(
    `The harness has no component "${component}". It has ${[...paths].sort().join(", ")}.`,
  );
}

function usageOf(config: Config, episodes: Trajectory[]): Usage[] {
  const turns = episodes.flatMap((episode) => episode.turns);
  return [...new Set(turns.map(({ model }) => model))].map((model) => {
    const own = turns.filter((turn) => turn.model === model);
    const total = (key: "promptTokens" | "completionTokens"): number =>
      own.reduce((sum, turn) => sum + (turn[key] ?? 0), 0);
    const tokens = { promptTokens: total("promptTokens"), completionTokens: total("completionTokens") };
    return priced(config, { role: model ?? "policy", calls: own.length, ...tokens });
  });
}

/** A campaign's last cycle, whose seeds are used again, and the version of the config's model that it left. */
function latest(config: Config, dir: string): Promise<{ cycle: number; modelVersion: string }> {
  return withCampaign(dir, async (buffer, { fixed }) => {
    const { cycle = 0, modelVersion = BASE } = (await buffer.records("cycles")).at(-1) ?? {};
    const { provider, model } = config.policy;
    const isSame =
      (provider === "embedded" || config.train.command) && fixed["policy.model"] === identityOf(model);
    return { cycle, modelVersion: isSame ? modelVersion : BASE };
  });
}

export async function evaluate(config: Config, options: EvalOptions = {}): Promise<Evaluation> {
  const environment = await loadTasks(config.tasks);
  return evaluateOn(environment, config, options).finally(() => environment.close?.());
}

async function evaluateOn(
  environment: Environment,
  config: Config,
  options: EvalOptions,
): Promise<Evaluation> {
  const { dir, split = "test", samples = 1, onEvent: emit = () => {} } = options;
  const tasks = tasksOf(environment, split);
  if (tasks.length === 0) throw new InputError(`There are no tasks in the ${split} split.`);
  const whole =
    dir && !options.harness
      ? await findHarness(dir)
      : await readHarnessSet(options.harness ?? config.harness);
  const harness = (options.without ?? []).reduce(ablated, whole);
  checkRoles(config, harness);
  const { cycle, modelVersion } = dir ? await latest(config, dir) : { cycle: 0, modelVersion: BASE };
  // A served model's later versions are reached as in training, which may reload the server.
  const trainer = config.policy.provider !== "embedded" && dir ? config.train.command : undefined;
  if (dir && trainer?.reload) await refuseIfRunning(resolve(dir));
  const roles = await connectRoles(
    { ...config, mode: trainer ? "model-only" : "frozen" },
    resolve(dir ?? "."),
    emit,
    options.policy,
  );

  const temperature = config.rollout.evalTemperature;
  const jobs = tasks.flatMap((task) =>
    Array.from({ length: samples }, (_, sample) => ({ task, sample, temperature, draw: cycle })),
  );
  const buffer = { ids: async () => new Set(), read: async () => [], append: async () => {} };
  const agent = { harness, model: await roles.policy.serve(modelVersion) };
  const site = { ...roles, config, dir, environment, emit };
  const executor = await openExecutor(site, options.policy);
  const episodes = await rollouts(
    { ...site, buffer, executor },
    cycle,
    "measure",
    agent,
    jobs,
    withoutRequests,
  ).finally(() => executor.close());

  const statuses: Evaluation["statuses"] = {};
  for (const { status } of episodes) statuses[status] = (statuses[status] ?? 0) + 1;
  const { reward, success } = scoreOf(episodes, environment);
  const successes = episodes.filter((episode) => episode.success).length;
  return {
    harnessVersion: harness.version,
    modelVersion,
    split,
    tasks: tasks.length,
    reward,
    success,
    interval: success === null ? null : wilson(success, tasks.length),
    statuses,
    error: episodes.find(({ status }) => status === "error")?.feedback ?? null,
    tokensPerSuccess:
      successes > 0 ? episodes.reduce((sum, episode) => sum + tokensOf(episode), 0) / successes : null,
    usage: usageOf(config, episodes),
  };
}
