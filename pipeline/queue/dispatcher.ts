/**
 * The campaign's end of the queue. It relies on nothing in Redis: it knows which episodes it waits for, and again
 * and again takes each one's outcome or, if there is no job for it, adds one. Workers' news only hastens that.
 */

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Queue } from "bullmq";
import type { Redis } from "ioredis";
import { hashOf } from "../../core/random.ts";
import type { Outcome } from "../../harness/episode.ts";
import type { Episode, Executor, Site } from "../executor.ts";
import { settle } from "./allowance.ts";
import { supplyFiles } from "./files.ts";
import { type Fit, fitOf, queueOf } from "./fit.ts";
import { decode, ERRORS, encode, type News, ticketOf } from "./messages.ts";
import { Pending } from "./pending.ts";
import { announce, censusOf, leave, type Member, memberOf } from "./presence.ts";
import { BEAT_MS, keysOf, PREFIX, repliesOf, SILENCE_MS } from "./redis.ts";

/** The most jobs of one batch that are in Redis at a time. */
const WINDOW = 4096;
/** In place of a stored outcome, so that a second job for it is not run. */
const [STORED, STORED_SECONDS] = ["stored", 60];

export class Dispatcher implements Executor {
  readonly concurrency: number;
  readonly #fit: Fit;
  readonly #member: Member;
  readonly #keys: ReturnType<typeof keysOf>;
  readonly #queue: Queue<string>;
  readonly #timer = setInterval(() => this.#beat(), BEAT_MS);
  readonly #pending = new Pending();
  /** The job ids of episodes that are handed over and not stored yet. */
  readonly #given = new Map<string, string>();
  /** The jobs to look at next, each with the failure that a worker has told of. */
  readonly #due = new Map<string, News["failure"]>();
  /** New on each connection: Redis may have come back with old jobs, whose episodes are stored by now. */
  #lease = randomUUID();
  #looking: Promise<void> | null = null;
  #censusAt = 0;
  #waitingFor: string | null = null;

  constructor(
    private readonly site: Site,
    private readonly campaign: string,
    private readonly redis: Redis,
    private readonly listener: Redis,
  ) {
    this.concurrency = Math.max(WINDOW, site.config.rollout.concurrency);
    this.#fit = fitOf(site.config, site.environment);
    this.#member = memberOf(this.#fit);
    this.#keys = keysOf(campaign);
    this.#queue = new Queue<string>(queueOf(this.#fit), {
      connection: redis,
      prefix: PREFIX,
      streams: { events: { maxLen: 100 } },
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    }).on("error", () => {});
    listener.on("message", (_, text) => this.#hear(JSON.parse(text)));
    redis.on("ready", () => {
      this.#lease = randomUUID();
      this.#look(this.#pending.keys());
    });
  }

  run(episode: Episode, stopped: AbortSignal): Promise<Outcome> {
    const { id, task } = episode;
    const fit = { ...this.#fit, tasks: task.version ?? this.#fit.tasks };
    const job = `j${hashOf(this.campaign, id, task.prompt, fit).slice(0, 24)}`;
    return this.#pending.wait(job, episode, stopped, () => this.#look([job]));
  }

  forget(ids: string[]): void {
    const batch = this.redis.pipeline();
    for (const id of ids) {
      const job = this.#given.get(id);
      if (job) batch.set(this.#keys.outcome(job), STORED, "EX", STORED_SECONDS);
      this.#given.delete(id);
    }
    // An outcome that stays expires by itself.
    batch.exec().catch(() => {});
  }

  async close(): Promise<void> {
    const { redis } = this;
    clearInterval(this.#timer);
    this.listener.disconnect();
    const tidy = async (): Promise<void> => {
      await this.#looking;
      await Promise.all([redis.del(this.#keys.lease), leave(redis, "campaigns", this.#member)]);
      await this.#queue.close();
    };
    if (redis.status === "ready")
      await Promise.race([tidy().catch(() => {}), sleep(5000, 0, { ref: false })]);
    redis.disconnect();
  }

  #hear({ job, lease, failure }: News): void {
    if (!this.#pending.has(job)) return;
    if (lease === this.#lease) this.#due.set(job, failure);
    this.#look([job]);
  }

  #beat(): void {
    if (this.#pending.size > 0 && this.redis.status !== "ready") this.#waitFor("Redis cannot be reached");
    this.#look(this.#pending.keys());
  }

  #waitFor(reason: string | null): void {
    if (reason !== this.#waitingFor) this.site.emit({ type: "waiting", reason });
    this.#waitingFor = reason;
  }

  #look(jobs: Iterable<string>): void {
    for (const job of jobs) this.#due.set(job, this.#due.get(job));
    this.#looking ??= (async () => {
      do {
        await sleep(1);
        const due = [...this.#due];
        this.#due.clear();
        await this.#reconcile(due).catch((error) => {
          for (const job of this.#pending.keys()) this.#pending.end(job, ({ reject }) => reject(error));
        });
      } while (this.#due.size > 0);
      this.#looking = null;
    })();
  }

  async #settle(): Promise<void> {
    const { ledger } = this.site;
    if (!ledger) return;
    await settle(this.redis, this.#keys.allowance, (spend) => {
      // Only now is a cycle sure to be under way, and the ledger counts nothing outside one.
      if (this.#pending.size === 0) return null;
      ledger.add(spend);
      return ledger.read();
    });
  }

  async #reconcile(due: [string, News["failure"]][]): Promise<void> {
    const [redis, keys, queue] = [this.redis, this.#keys, this.#queue];
    // A worker writes the outcome before its job goes, so in this order no finished episode seems lost.
    const batch = redis.pipeline().set(keys.lease, this.#lease, "PX", SILENCE_MS);
    for (const [job] of due) batch.exists(queue.toKey(job)).get(keys.outcome(job));
    const [, ...replies] = await repliesOf(batch);
    await this.#settle();
    const [lost, unwanted, stale]: string[][] = [[], [], []];
    for (const [i, [job, failure]] of due.entries()) {
      const [isQueued, text] = [replies[2 * i], replies[2 * i + 1] as string | null];
      const id = this.#pending.get(job)?.episode.id;
      if (!id) {
        if (isQueued) unwanted.push(job);
      } else if (text && text !== STORED) {
        this.#given.set(id, job);
        this.#pending.end(job, ({ resolve }) => resolve(decode<Outcome>(text, "turns")));
      } else if (failure) {
        this.#pending.end(job, ({ reject }) => reject(new ERRORS[failure.kind](failure.message)));
      } else if (!isQueued) {
        lost.push(job);
        if (text) stale.push(keys.outcome(job));
      }
    }
    if (stale.length > 0) await redis.del(stale);
    await Promise.all([this.#submit(lost), ...unwanted.map((job) => queue.remove(job))]);
    if (this.#pending.size === 0) this.#waitFor(null);
    if (Date.now() - this.#censusAt > BEAT_MS / 2) await this.#census();
  }

  async #census(): Promise<void> {
    this.#censusAt = Date.now();
    await announce(this.redis, "campaigns", this.#member, this.#queue.name);
    const episodes = [...this.#pending.values()].map(({ episode }) => episode);
    await supplyFiles(this.redis, this.campaign, this.site, episodes);
    const { workers, unlike } = await censusOf(this.redis, this.#fit);
    const cause = unlike.length > 0 ? `worker ${unlike[0]}` : "start one with coevo worker CONFIG";
    this.#waitFor(
      this.#pending.size > 0 && workers === 0 ? `no worker can run the episodes: ${cause}` : null,
    );
  }

  async #submit(jobs: string[]): Promise<void> {
    const wanted = jobs.flatMap((job) => {
      const episode = this.#pending.get(job)?.episode;
      return episode ? { job, episode } : [];
    });
    if (wanted.length === 0) return;
    await supplyFiles(
      this.redis,
      this.campaign,
      this.site,
      wanted.map(({ episode }) => episode),
    );
    const sender = { campaign: this.campaign, lease: this.#lease };
    await this.#queue.addBulk(
      wanted.map(({ job, episode }) => ({
        name: "episode",
        data: encode(ticketOf(this.site, sender, episode), "replay"),
        opts: { jobId: job },
      })),
    );
  }
}
