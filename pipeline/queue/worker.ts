/** A worker: runs the episodes of every campaign on its Redis that has the same tasks and models. */
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "bullmq";
import type { Redis } from "ioredis";
import { InputError, messageOf } from "../../core/errors.ts";
import { redact } from "../../core/secrets.ts";
import { ModelFailure } from "../../harness/run.ts";
import type { Environment } from "../../tasks/environment.ts";
import { loadTasks } from "../../tasks/sources.ts";
import { spentIn } from "../budget/caps.ts";
import type { Config } from "../config.ts";
import type { Listener } from "../events.ts";
import { concurrencyOf } from "../executor.ts";
import { Lost } from "./files.ts";
import { fitOf, queueOf } from "./fit.ts";
import { decode, encode, type News, type Ticket } from "./messages.ts";
import { announce, leave, memberOf, present } from "./presence.ts";
import { BEAT_MS, connectRedis, KEEP_SECONDS, keysOf, PREFIX, repliesOf, SILENCE_MS } from "./redis.ts";
import { openRunner, type Runner } from "./runner.ts";

export interface WorkerOptions {
  /** Episodes at a time. The default is what its policy can answer at once. */
  concurrency?: number;
  /** On abort it gives its episodes back, and returns. */
  signal?: AbortSignal;
  onEvent?: Listener;
  /** Gets a line whenever its state changes, and for each failure. */
  log?(line: string): void;
}

/** With more, one worker would hold episodes that others have room for. */
const EMBEDDED_CONCURRENCY = 32;
/** An episode under which workers keep dying may be what kills them. */
const MAX_DEATHS = 5;
const RELOAD_MS = 30_000;

type Context = WorkerOptions & { config: Config; redis: Redis; runner: Runner } & Required<
    Pick<WorkerOptions, "signal" | "log">
  >;

function startWorker(
  context: Context,
  environment: Environment,
  queue: string,
  name: string,
): Worker<string> {
  const { config, redis, runner, signal, log } = context;
  const tasks = new Map(environment.tasks.map((task) => [task.id, task]));
  const tell = ({ campaign, lease }: Ticket, job: string, failure?: News["failure"]): Promise<unknown> =>
    redis.publish(keysOf(campaign).news, JSON.stringify({ job, lease, failure } satisfies News));

  async function attempt(job: string, ticket: Ticket): Promise<void> {
    const keys = keysOf(ticket.campaign);
    const [lease, isDone] = await repliesOf(redis.pipeline().get(keys.lease).exists(keys.outcome(job)));
    // A campaign that still wants the episode adds its job again.
    if (lease !== ticket.lease || isDone) return;
    const task = tasks.get(ticket.taskId);
    if (!task || task.version !== ticket.taskVersion)
      throw new Error(`its task ${ticket.taskId} is not the campaign's.`);
    const outcome = encode(await runner.run(ticket, environment, { ...task, split: ticket.split }), "turns");
    // The signal also kills tools and verifiers, so the outcome may be false.
    if (signal.aborted) return;
    await Promise.all([redis.set(keys.outcome(job), outcome, "EX", KEEP_SECONDS, "NX"), tell(ticket, job)]);
  }

  async function report(job: string, ticket: Ticket, error: Error): Promise<unknown> {
    const cause = error instanceof ModelFailure ? error.cause : error;
    if (signal.aborted || cause instanceof Lost) return;
    const spent = spentIn(error);
    if (spent) return tell(ticket, job, { kind: "BudgetSpent", message: spent.message });
    const message = redact(messageOf(error), runner.secrets);
    log(`task ${ticket.taskId} failed: ${message}`);
    const kind = error instanceof InputError ? "InputError" : "Error";
    return tell(ticket, job, { kind, message: `worker ${name}: ${message}` });
  }

  const { policy } = config;
  const answers = policy.provider === "embedded" ? EMBEDDED_CONCURRENCY : policy.concurrency;
  const worker = new Worker<string>(
    queue,
    async ({ id = "", data, stalledCounter }) => {
      const ticket = decode<Ticket>(data, "replay");
      const ended =
        stalledCounter >= MAX_DEATHS
          ? Promise.reject(new Error(`${MAX_DEATHS} workers died or froze while on task ${ticket.taskId}.`))
          : attempt(id, ticket);
      await new Promise((resolve) => {
        signal.addEventListener("abort", resolve);
        const reported = ended.catch((error) => report(id, ticket, error)).then(resolve, resolve);
        void reported.then(() => signal.removeEventListener("abort", resolve));
      });
    },
    {
      connection: redis,
      prefix: PREFIX,
      concurrency: Math.min(context.concurrency ?? answers, concurrencyOf({ config, environment })),
      lockDuration: SILENCE_MS,
      lockRenewTime: BEAT_MS,
      stalledInterval: BEAT_MS,
      maxStalledCount: MAX_DEATHS,
      runRetryDelay: BEAT_MS,
    },
  );
  // These are lost connections and locks. The campaign makes up for both.
  return worker.on("error", () => {});
}

/** Works on `environment` until the signal, or until its task files have changed to those that a campaign has. */
async function serve(context: Context, environment: Environment): Promise<Environment | undefined> {
  const { config, redis, signal, log } = context;
  const fit = fitOf(config, environment);
  const [member, queue] = [memberOf(fit), queueOf(fit)];
  const worker = startWorker(context, environment, queue, member.name);
  let [state, reloadedAt] = ["", 0];
  let next: Environment | undefined;

  async function beat(): Promise<string> {
    await announce(redis, "workers", member, queue);
    const campaigns = await present(redis, "campaigns", fit);
    const served = campaigns.filter(({ unlike }) => unlike.length === 0).map(({ name }) => name);
    if (served.length > 0) return `working for ${served.sort().join(", ")}`;
    const wanted = campaigns
      .filter(({ unlike }) => unlike.join() === "tasks")
      .map((other) => other.fit.tasks);
    if (wanted.length > 0 && Date.now() - reloadedAt > RELOAD_MS) {
      reloadedAt = Date.now();
      const loaded = await loadTasks(config.tasks);
      if (wanted.includes(fitOf(config, loaded).tasks)) next = loaded;
      else await loaded.close?.();
    }
    if (next) return "read its tasks again";
    const others = campaigns.map(({ name, unlike }) => `; ${name} differs in ${unlike.join(", ")}`);
    return `waiting for a campaign${others.sort().join("")}`;
  }

  let beating: Promise<unknown> | null = null;
  const show = (line: string): void => {
    if (line !== state) log(line);
    state = line;
  };
  while (!signal.aborted && !(next && !beating)) {
    if (redis.status !== "ready") show("waiting for Redis");
    beating ??= beat()
      .catch(messageOf)
      .then(show)
      .finally(() => {
        beating = null;
      });
    await sleep(BEAT_MS, 0, { signal }).catch(() => {});
  }
  const isUp = redis.status === "ready";
  if (isUp) leave(redis, "workers", member).catch(() => {});
  await worker.close(!isUp);
  return next;
}

export async function work(config: Config, options: WorkerOptions = {}): Promise<void> {
  if (!config.queue)
    throw new InputError("A worker needs a queue. Add queue: { url: redis://HOST:6379 } to the config.");
  const { log = () => {}, onEvent = () => {}, signal = new AbortController().signal } = options;
  setMaxListeners(0, signal);
  const redis = await connectRedis(config.queue);
  let environment: Environment | undefined;
  try {
    environment = await loadTasks(config.tasks);
    const runner = await openRunner(config, redis, onEvent, signal);
    while (environment && !signal.aborted) {
      const done: Environment = environment;
      environment = await serve({ ...options, config, redis, runner, signal, log }, done);
      await done.close?.();
    }
  } finally {
    redis.disconnect();
    await environment?.close?.();
  }
}
