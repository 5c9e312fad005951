/** A Redis, workers on it, and a campaign whose model answers after a moment. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Redis } from "ioredis";
import { onTestFinished, vi } from "vitest";
import { randomOf } from "../../core/random.ts";
import { runCampaign } from "../../pipeline/campaign.ts";
import type { Config } from "../../pipeline/config.ts";
import { runWorker } from "../../pipeline/executor.ts";
import type { WorkerOptions } from "../../pipeline/queue/worker.ts";
import { openBuffer, ROOT, scratch, write } from "../../tests/buffer/setup.ts";
import { type Body, send, serve } from "../../tests/providers/server.ts";
import { campaignOn, colourRows } from "../../tests/support/scripted.ts";
import { startRedis } from "./redis.ts";

export const queue = { urlEnv: "CHECK_REDIS" };

export const until = (holds: () => unknown): Promise<unknown> =>
  vi.waitUntil(holds, { timeout: 90_000, interval: 5 });

export async function redisFor(...flags: string[]) {
  const server = await startRedis(...flags);
  const client = new Redis(server.url, { maxRetriesPerRequest: null }).on("error", () => {});
  vi.stubEnv(queue.urlEnv, server.url);
  onTestFinished(() => {
    client.disconnect();
    return server.close();
  });
  return { ...server, client };
}

/** In this process. */
export function workerOn(config: Config, options: WorkerOptions = {}) {
  const [stopping, lines] = [new AbortController(), [] as string[]];
  const log = (line: string): void => void lines.push(line);
  const ended = runWorker({ ...config, queue }, { ...options, signal: stopping.signal, log });
  const stop = (): Promise<void> => {
    stopping.abort();
    return ended;
  };
  onTestFinished(stop);
  return { lines, stop };
}

/** The CLI as a process, which can be killed. */
export function launch(command: string, config: Config, ...flags: string[]) {
  const path = write(scratch(), "coevo.yaml", JSON.stringify({ ...config, queue }));
  const args = ["--import", "tsx", "pipeline/cli/main.ts", command, path, ...flags];
  const child = spawn(process.execPath, args, { cwd: ROOT, stdio: ["ignore", "ignore", "pipe"] });
  const [exit, log] = [once(child, "close"), [] as string[]];
  child.stderr.on("data", (text) => log.push(String(text)));
  const kill = (signal: NodeJS.Signals = "SIGKILL"): Promise<unknown[]> => {
    child.kill(signal);
    return exit;
  };
  onTestFinished(async () => void (await kill()));
  return { kill, said: () => log.join("") };
}

export const EPISODES = 200;

/** A campaign of that many episodes, each of one call. The reply depends on the seed. */
export async function colours(settings = {}) {
  const state = { delay: 0, isDown: false };
  const server = await serve(({ messages, seed }: Body) => (response) => {
    const content = randomOf(seed)() < 0.5 ? messages[1].content.split(" ").at(-1) : `seed ${seed}`;
    const reply = { choices: [{ message: { content } }], usage: { prompt_tokens: 7, completion_tokens: 3 } };
    setTimeout(state.isDown ? send(503, {}) : send(200, reply), state.delay, response);
  });
  const { config, dir } = campaignOn(colourRows(20), {
    mode: "frozen",
    cycles: 1,
    collect: { tasks: 20, samples: 8 },
    policy: { ...server.endpoint, concurrency: 4, retries: 0, price: { input: 1e5, output: 1e5 } },
    ...settings,
  });
  return { state, requests: server.requests, config: { ...config, queue }, dir };
}

export const episodesIn = async (dir: string) => (await openBuffer(dir)).read("true");

/** The episodes of the same campaign with no queue. */
export async function localEpisodes(config: Config) {
  const dir = scratch();
  await runCampaign({ ...config, queue: undefined }, { dir });
  return episodesIn(dir);
}
