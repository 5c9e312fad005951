/** Harnesses and adapters, by version. They stay in Redis while jobs need them, and a while longer. */
import { mkdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Redis } from "ioredis";
import { writeFolder } from "../../core/files.ts";
import { type Harness, harnessOf } from "../../harness/harness.ts";
import type { Episode, Site } from "../executor.ts";
import { BASE } from "../policy.ts";
import { keysOf, repliesOf } from "./redis.ts";

type Files = Record<string, string | Buffer>;

const LINGER_SECONDS = 600;
const ADAPTER = ["adapter_config.json", "adapter_model.safetensors"];

/** Redis has lost something that a job needs. The campaign sends it again, with the job. */
export class Lost extends Error {}

async function supply(redis: Redis, key: string, read: () => Files | Promise<Files>): Promise<void> {
  if (await redis.expire(key, LINGER_SECONDS)) return;
  await repliesOf(
    redis
      .multi()
      .hset(key, await read())
      .expire(key, LINGER_SECONDS),
  );
}

async function adapterFiles(dir: string, version: string): Promise<Files> {
  const read = async (name: string) => [name, await readFile(join(dir, "models", version, name))];
  return Object.fromEntries(await Promise.all(ADAPTER.map(read)));
}

/** Sends what the episodes need and Redis lacks, and keeps the rest from expiring. */
export async function supplyFiles(
  redis: Redis,
  campaign: string,
  { config, dir = "." }: Site,
  episodes: Episode[],
): Promise<void> {
  const { files } = keysOf(campaign);
  // As one file, because a hash would not keep the order of the harness's own.
  for (const harness of new Set(episodes.map(({ harness }) => harness)))
    await supply(redis, files(harness.version), () => ({ harness: JSON.stringify(harness.files) }));
  for (const version of new Set(episodes.map(({ model }) => model.version))) {
    if (config.policy.provider === "embedded" && version !== BASE)
      await supply(redis, files(version), () => adapterFiles(dir, version));
  }
}

async function fetchFiles(redis: Redis, key: string): Promise<Record<string, Buffer>> {
  const files = await redis.hgetallBuffer(key);
  if (Object.keys(files).length === 0) throw new Lost(key);
  return files;
}

export async function fetchHarness(redis: Redis, key: string): Promise<Harness> {
  return harnessOf(JSON.parse(String((await fetchFiles(redis, key)).harness)));
}

/** While `action` runs, `dir` exists and holds the adapter as a campaign folder would. */
export async function withAdapter<T>(
  redis: Redis,
  key: string,
  [dir, version]: [string, string],
  action: () => Promise<T>,
): Promise<T> {
  if (!/^[\w-]+$/.test(version)) throw new Error(`"${version}" is no model version.`);
  const files = await fetchFiles(redis, key);
  await mkdir(dir, { mode: 0o700 });
  try {
    await writeFolder(
      join(dir, "models", version),
      Object.fromEntries(ADAPTER.map((name) => [name, files[name]])),
    );
    return await action();
  } finally {
    await rm(dir, { recursive: true });
  }
}
