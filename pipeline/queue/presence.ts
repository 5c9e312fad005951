/** Who is on a Redis. It keeps the time itself, so the machines' clocks need not agree. */
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { Queue } from "bullmq";
import type { Redis } from "ioredis";
import { differences, type Fit } from "./fit.ts";
import { KEEP_SECONDS, PREFIX, repliesOf, SILENCE_MS } from "./redis.ts";

export interface Member {
  id: string;
  name: string;
  fit: Fit;
}

type Kind = "workers" | "campaigns";

const QUEUES = `${PREFIX}:queues`;

export const memberOf = (fit: Fit): Member => ({
  id: randomUUID(),
  name: `${hostname()}:${process.pid}`,
  fit,
});

const secondsOn = async (redis: Redis): Promise<number> => Number((await redis.time())[0]);

/** Says that the member is there and that its queue is in use. */
export async function announce(redis: Redis, kind: Kind, member: Member, queue: string): Promise<void> {
  const [key, now] = [`${PREFIX}:${kind}`, await secondsOn(redis)];
  await repliesOf(
    redis
      .multi()
      .zadd(key, now + SILENCE_MS / 1000, JSON.stringify(member))
      .zremrangebyscore(key, 0, now)
      .pexpire(key, SILENCE_MS)
      .zadd(QUEUES, now + KEEP_SECONDS, queue),
  );
}

export const leave = (redis: Redis, kind: Kind, member: Member): Promise<unknown> =>
  redis.zrem(`${PREFIX}:${kind}`, JSON.stringify(member));

/** The live members of a kind, each with what sets it apart from `fit`. */
export async function present(
  redis: Redis,
  kind: Kind,
  fit: Fit,
): Promise<(Member & { unlike: string[] })[]> {
  const texts = await redis.zrangebyscore(`${PREFIX}:${kind}`, await secondsOn(redis), "+inf");
  return texts.map((text) => {
    const member: Member = JSON.parse(text);
    return { ...member, unlike: differences(fit, member.fit) };
  });
}

export interface Census {
  /** The workers that can run the campaign's episodes. */
  workers: number;
  /** Each of the others, and why it cannot. */
  unlike: string[];
}

export async function censusOf(redis: Redis, fit: Fit): Promise<Census> {
  const all = await present(redis, "workers", fit);
  const others = all.filter(({ unlike }) => unlike.length > 0);
  return {
    workers: all.length - others.length,
    unlike: others.map(({ name, unlike }) => `${name} differs in ${unlike.join(", ")}`),
  };
}

/** BullMQ's keys never expire, so queues that nobody has used for long are deleted. */
export async function sweep(redis: Redis): Promise<void> {
  for (const name of await redis.zrangebyscore(QUEUES, 0, await secondsOn(redis))) {
    const queue = new Queue(name, { connection: redis, prefix: PREFIX, skipMetasUpdate: true });
    await queue.on("error", () => {}).obliterate({ force: true });
    await queue.close();
    await redis.zrem(QUEUES, name);
  }
}
