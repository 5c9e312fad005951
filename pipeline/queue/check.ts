import type { Environment } from "../../tasks/environment.ts";
import type { Config } from "../config.ts";
import { fitOf } from "./fit.ts";
import { type Census, censusOf } from "./presence.ts";
import { connectRedis } from "./redis.ts";

/** The workers that a campaign would find. Throws if Redis cannot be used, and writes nothing. */
export async function checkQueue(config: Config, environment: Environment): Promise<Census | undefined> {
  if (!config.queue) return;
  const redis = await connectRedis(config.queue);
  return censusOf(redis, fitOf(config, environment)).finally(() => redis.disconnect());
}
