/** The connection to Redis, and the names of all that is kept there. */
import { Redis, ReplyError } from "ioredis";
import { InputError, messageOf } from "../../core/errors.ts";
import { addressOf, type QueueSettings } from "./settings.ts";

export const PREFIX = "coevo";
/** How often a process says that it is there, and how long it may be silent before it counts as dead. */
export const [BEAT_MS, SILENCE_MS] = [2000, 15_000];
/** How long an outcome waits for a campaign that has stopped. */
export const KEEP_SECONDS = 7 * 86_400;

/** Each of a campaign's keys expires. */
export function keysOf(campaign: string) {
  const key = (name: string): string => `${PREFIX}:campaign:${campaign}:${name}`;
  return {
    /** Exists while the campaign runs. */
    lease: key("lease"),
    allowance: key("allowance"),
    /** The channel on which workers say that a job has ended. */
    news: key("news"),
    outcome: (job: string): string => key(`outcome:${job}`),
    /** The files of a harness or an adapter. */
    files: (version: string): string => key(`files:${version}`),
  };
}

/** Fails at once if Redis is down, or with an InputError if it refuses us. From then on, commands wait for it to come back. */
export async function connectRedis(settings: QueueSettings): Promise<Redis> {
  const address = addressOf(settings);
  let cause: unknown;
  const redis = new Redis(address.href, {
    lazyConnect: true,
    maxRetriesPerRequest: null,
    retryStrategy: (tries) => Math.min(100 * tries, 1000),
    // A peer that vanished without a word, and a primary that has become a replica.
    socketTimeout: 60_000,
    reconnectOnError: ({ message }) => message.startsWith("READONLY") && 2,
  }).on("error", (error) => {
    cause ??= error;
  });
  try {
    await redis.connect();
    // It reports a database that does not exist, and then goes on in database 0.
    if (cause) throw cause;
    return redis;
  } catch (error) {
    redis.disconnect();
    const [first = cause ?? error] = (cause as AggregateError | undefined)?.errors ?? [];
    const Failure = first instanceof ReplyError ? InputError : Error;
    throw new Failure(`queue: cannot use Redis at ${address.host}: ${messageOf(first)}`);
  }
}

/** The replies of a pipeline or transaction. Throws the first error. */
export async function repliesOf(batch: ReturnType<Redis["pipeline"]>): Promise<unknown[]> {
  return ((await batch.exec()) ?? []).map(([error, reply]) => {
    if (error) throw error;
    return reply;
  });
}
