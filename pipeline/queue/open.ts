/** Connects a campaign to its queue, or only looks at who is there. */
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { readText, writeWhole } from "../../core/files.ts";
import { hashOf } from "../../core/random.ts";
import type { Environment } from "../../tasks/environment.ts";
import type { Config } from "../config.ts";
import type { Executor, Site } from "../executor.ts";
import { Dispatcher } from "./dispatcher.ts";
import { fitOf } from "./fit.ts";
import { type Census, censusOf, sweep } from "./presence.ts";
import { connectRedis, keysOf } from "./redis.ts";
import type { QueueSettings } from "./settings.ts";

/** A campaign's name in Redis outlives its process. A copy of its folder, or a new one in its place, has another. */
async function nameOf(dir: string): Promise<string> {
  const path = join(dir, "queue.id");
  if (!existsSync(path)) await writeWhole(path, randomUUID());
  return hashOf(await readText(path), await realpath(dir)).slice(0, 16);
}

export async function openQueue(site: Site, settings: QueueSettings): Promise<Executor> {
  const campaign = site.ledger && site.dir ? await nameOf(site.dir) : randomUUID();
  const redis = await connectRedis(settings);
  const listener = redis.duplicate().on("error", () => {});
  try {
    await Promise.all([listener.subscribe(keysOf(campaign).news), sweep(redis)]);
    return new Dispatcher(site, campaign, redis, listener);
  } catch (error) {
    for (const connection of [redis, listener]) connection.disconnect();
    throw error;
  }
}

/** The workers that a campaign would find. Throws if Redis cannot be used, and writes nothing. */
export async function checkQueue(config: Config, environment: Environment): Promise<Census | undefined> {
  if (!config.queue) return;
  const redis = await connectRedis(config.queue);
  return censusOf(redis, fitOf(config, environment)).finally(() => redis.disconnect());
}
