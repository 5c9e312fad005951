/** Runs episodes and stores them. An episode's id says what it is, so a stored one is never run again. */
import PQueue from "p-queue";
import { hashOf, seedOf } from "../core/random.ts";
import type { Origin, Trajectory } from "../core/types.ts";
import { runEpisode } from "../harness/agent.ts";
import type { Harness } from "../harness/harness.ts";
import type { Model } from "../models/model.ts";
import type { Task } from "../tasks/environment.ts";
import type { Campaign } from "./campaign.ts";

export interface Agent {
  harness: Harness;
  model: Model;
}

const CONCURRENCY = 256;
/** Episodes are stored this many at a time; a crash loses at most these. */
const FLUSH = 256;

/** The episodes in the order of the tasks: several samples of a train task, one of any other. */
export async function rollouts(
  campaign: Campaign,
  cycle: number,
  origin: Origin,
  agent: Agent,
  tasks: Task[],
): Promise<Trajectory[]> {
  const { config, buffer, environment, emit } = campaign;
  const { harness, model } = agent;
  const jobs = tasks.flatMap((task) => {
    const training = task.split === "train";
    const temperature = training ? config.rollout.temperature : config.rollout.evalTemperature;
    // At temperature 0 a gate would only repeat an earlier cycle's episode of the same agent.
    const draw = origin === "gate" && temperature === 0 ? null : cycle;
    return Array.from({ length: training ? config.collect.samples : 1 }, (_, sample) => {
      const id = hashOf(config.seed, origin, draw, task.id, sample, harness.version, model.version).slice(
        0,
        20,
      );
      return { id, task, sample, temperature };
    });
  });
  const stored = await buffer.read("id IN (SELECT unnest($ids))", { ids: jobs.map(({ id }) => id) });
  const results = new Map(stored.map((trajectory) => [trajectory.id, trajectory]));

  const unsaved: Trajectory[] = [];
  const saves: Promise<void>[] = [];
  const queue = new PQueue({ concurrency: CONCURRENCY });
  const failures: unknown[] = [];
  const stop = (error: unknown): void => {
    failures.push(error);
    queue.clear();
  };
  // Episodes never wait for the disk, so that how they are batched does not depend on its speed.
  const save = (): unknown => saves.push(buffer.append(unsaved.splice(0)).catch(stop));

  async function run({ id, task, sample, temperature }: (typeof jobs)[number]): Promise<void> {
    const seed = seedOf(config.seed, cycle, task.id, sample);
    const outcome = await runEpisode(environment, { ...config.rollout, ...agent, task, seed, temperature });
    const trajectory: Trajectory = {
      ...outcome,
      id,
      taskId: task.id,
      prompt: task.prompt,
      split: task.split,
      cycle,
      sample,
      origin,
      harnessVersion: harness.version,
      modelVersion: model.version,
      tokenizer: model.tokenizer,
    };
    results.set(id, trajectory);
    if (unsaved.push(trajectory) >= FLUSH) save();
    emit({ type: "progress", cycle, activity: origin, done: results.size, total: jobs.length });
  }

  for (const job of jobs) if (!results.has(job.id)) void queue.add(() => run(job).catch(stop));
  await queue.onIdle();
  if (unsaved.length > 0) save();
  await Promise.all(saves);
  if (failures.length > 0) throw failures[0];
  return jobs.map(({ id }) => results.get(id) as Trajectory);
}
