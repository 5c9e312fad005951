/** Runs episodes and stores them. An episode's id says what it is, so a stored one is never run again. */
import { setMaxListeners } from "node:events";
import PQueue from "p-queue";
import { hashOf, seedOf } from "../core/random.ts";
import type { Origin, Trajectory, Turn } from "../core/types.ts";
import type { HarnessSet } from "../harness/variants.ts";
import type { Model } from "../models/model.ts";
import type { Task } from "../tasks/environment.ts";
import type { Campaign } from "./campaign.ts";
import { type Executor, inProcess, type Site } from "./executor.ts";

export interface Agent {
  harness: HarnessSet;
  model: Model;
}

export interface Job {
  task: Task;
  sample: number;
  temperature: number;
  /** Jobs of one task and sample with the same draw have the same seed. */
  draw: string | number;
  /** A recorded episode's turns, to take replies from while the requests are the same. */
  replay?: Turn[];
  /** In place of the agent's. */
  harness?: HarnessSet;
}

export type Store = Pick<Campaign["buffer"], "ids" | "read" | "append">;

/** The longest that a finished episode waits for others to share its write. */
const FLUSH_MS = 250;

const idOf = (...identity: unknown[]): string => hashOf(...identity).slice(0, 20);

/** Finds the stored episodes. A job whose episode is of another version of its task gets a second id. */
async function findStored(
  buffer: Store,
  jobs: { id: string; task: Task & { isRevised?: boolean } }[],
): Promise<Map<string, Trajectory>> {
  const stored = await buffer.ids();
  // A query takes longer as the buffer grows, and a gate asks in many small rounds.
  async function read(some: typeof jobs): Promise<Trajectory[]> {
    const ids = some.map(({ id }) => id).filter((id) => stored.has(id));
    return ids.length > 0 ? buffer.read("id IN (SELECT unnest($ids))", { ids }) : [];
  }
  const found = new Map((await read(jobs)).map((trajectory) => [trajectory.id, trajectory]));
  const outdated = jobs.filter(({ id, task }) => {
    const old = found.get(id);
    return old && (old.taskVersion ? old.taskVersion !== task.version : task.isRevised);
  });
  for (const job of outdated) {
    found.delete(job.id);
    job.id = idOf(job.id, job.task.version);
  }
  for (const trajectory of await read(outdated)) found.set(trajectory.id, trajectory);
  return found;
}

/**
 * The episodes in the order of the jobs, each stored whole and then handed back as `keep` leaves it.
 * On a failure or an abort, it stores the finished ones and throws.
 */
export async function rollouts(
  campaign: Site & { buffer: Store; executor?: Executor; signal?: AbortSignal },
  cycle: number,
  origin: Origin,
  { harness: harnesses, model }: Agent,
  jobs: Job[],
  keep = (episode: Trajectory): Trajectory => episode,
): Promise<Trajectory[]> {
  const { config, buffer, emit, signal, executor = inProcess(campaign) } = campaign;
  const planned = jobs.map((job) => {
    const { task, sample, draw, temperature } = job;
    const harness = (job.harness ?? harnesses).pick(task.prompt);
    const id = idOf(config.seed, origin, draw, task.id, sample, temperature, harness.version, model.version);
    return { ...job, harness, id };
  });
  const results = await findStored(buffer, planned);
  signal?.throwIfAborted();

  const queue = new PQueue({ concurrency: executor.concurrency });
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const stop = (error: unknown): void => {
    queue.clear();
    stopping.abort(error);
  };
  const unsaved: Trajectory[] = [];
  const saves: Promise<void>[] = [];
  let timer: NodeJS.Timeout | undefined;
  // Episodes never wait for the disk, so that how they are batched does not depend on its speed.
  function save(): void {
    clearTimeout(timer);
    const batch = unsaved.splice(0);
    const ids = batch.map(({ id }) => id);
    if (ids.length > 0) saves.push(buffer.append(batch).then(() => executor.forget(ids), stop));
  }

  async function run({ draw, sample, ...episode }: (typeof planned)[number]): Promise<void> {
    const { id, task, harness } = episode;
    const seed = seedOf(config.seed, draw, task.id, sample);
    const outcome = await executor.run({ ...episode, model, seed }, stopping.signal);
    // The signal that aborts a run also kills its tools and verifiers, so this outcome may be false.
    if (signal?.aborted) return;
    const trajectory: Trajectory = {
      ...outcome,
      id,
      taskId: task.id,
      ...(task.version && { taskVersion: task.version }),
      prompt: task.prompt,
      split: task.split,
      cycle,
      sample,
      origin,
      harnessVersion: harness.version,
      modelVersion: model.version,
      tokenizer: model.tokenizer,
    };
    results.set(id, keep(trajectory));
    if (unsaved.push(trajectory) === 1) timer = setTimeout(save, FLUSH_MS);
    emit({ type: "progress", cycle, activity: origin, done: results.size, total: jobs.length });
  }

  for (const job of planned) if (!results.has(job.id)) void queue.add(() => run(job).catch(stop));
  // After a failure the episodes under way may still finish. After an abort nothing waits for them.
  let abort = (): void => {};
  await new Promise<void>((resolve) => {
    abort = () => resolve(stop(signal?.reason));
    signal?.addEventListener("abort", abort);
    if (signal?.aborted) abort();
    void queue.onIdle().then(resolve);
  });
  signal?.removeEventListener("abort", abort);
  save();
  await Promise.all(saves);
  stopping.signal.throwIfAborted();
  return planned.map(({ id }) => results.get(id) as Trajectory);
}
