/** Runs episodes and stores them. An episode's id says what it is, so a stored one is never run again. */
import PQueue from "p-queue";
import { hashOf, seedOf } from "../core/random.ts";
import type { Origin, Trajectory, Turn } from "../core/types.ts";
import { runEpisode } from "../harness/agent.ts";
import type { Task } from "../tasks/environment.ts";
import type { Agent } from "./agents.ts";
import type { Campaign } from "./campaign.ts";

export interface Job {
  task: Task;
  sample: number;
  temperature: number;
  /** Jobs of one task and sample with the same draw have the same seed. */
  draw: string | number;
  /** A recorded episode's turns, to take replies from while the requests are the same. */
  replay?: Turn[];
}

/** Episodes are stored this many at a time, or sooner if they come slowly; a crash loses at most these. */
const [FLUSH, FLUSH_MS] = [256, 10_000];

/** The episodes in the order of the jobs. */
export async function rollouts(
  campaign: Pick<Campaign, "config" | "environment" | "emit"> &
    Partial<Pick<Campaign, "models" | "secrets">> & {
      buffer: Pick<Campaign["buffer"], "read" | "append">;
    },
  cycle: number,
  origin: Origin,
  { harness: harnesses, model }: Agent,
  jobs: Job[],
): Promise<Trajectory[]> {
  const { config, buffer, environment, emit, models, secrets } = campaign;
  const planned = jobs.map((job) => {
    const { task, sample, draw, temperature } = job;
    const harness = harnesses.pick(task.prompt);
    const identity = [
      config.seed,
      origin,
      draw,
      task.id,
      sample,
      temperature,
      harness.version,
      model.version,
    ];
    return { ...job, harness, id: hashOf(...identity).slice(0, 20) };
  });
  const stored = await buffer.read("id IN (SELECT unnest($ids))", { ids: planned.map(({ id }) => id) });
  const results = new Map(stored.map((trajectory) => [trajectory.id, trajectory]));

  const unsaved: Trajectory[] = [];
  const saves: Promise<void>[] = [];
  const queue = new PQueue({
    concurrency: Math.min(config.rollout.concurrency, environment.concurrency ?? Number.POSITIVE_INFINITY),
  });
  const failures: unknown[] = [];
  const stop = (error: unknown): void => {
    failures.push(error);
    queue.clear();
  };
  // Episodes never wait for the disk, so that how they are batched does not depend on its speed.
  const save = (): unknown => saves.push(buffer.append(unsaved.splice(0)).catch(stop));

  async function run(job: (typeof planned)[number]): Promise<void> {
    const { id, task, sample } = job;
    const seed = seedOf(config.seed, job.draw, task.id, sample);
    const trajectory: Trajectory = {
      ...(await runEpisode(environment, {
        ...config.rollout,
        ...job,
        agent: config.agent,
        model,
        models,
        secrets,
        seed,
      })),
      id,
      taskId: task.id,
      ...(task.version && { taskVersion: task.version }),
      prompt: task.prompt,
      split: task.split,
      cycle,
      sample,
      origin,
      harnessVersion: job.harness.version,
      modelVersion: model.version,
      tokenizer: model.tokenizer,
    };
    results.set(id, trajectory);
    if (unsaved.push(trajectory) >= FLUSH) save();
    emit({ type: "progress", cycle, activity: origin, done: results.size, total: jobs.length });
  }

  for (const job of planned) if (!results.has(job.id)) void queue.add(() => run(job).catch(stop));
  const timer = setInterval(() => unsaved.length > 0 && save(), FLUSH_MS);
  await queue.onIdle();
  clearInterval(timer);
  if (unsaved.length > 0) save();
  await Promise.all(saves);
  if (failures.length > 0) throw failures[0];
  return planned.map(({ id }) => results.get(id) as Trajectory);
}
