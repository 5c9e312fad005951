/** One campaign on 1 and on 4 worker processes, against an endpoint that takes 1 s a call. Needs redis-server. */
import { once } from "node:events";
import { join } from "node:path";
import { startRedis } from "../../checks/workers/redis.ts";
import { runCampaign } from "../../pipeline/campaign.ts";
import { loadConfig } from "../../pipeline/config.ts";
import { checkQueue } from "../../pipeline/queue/open.ts";
import { loadTasks } from "../../tasks/sources.ts";
import { configFor, expectEqual, expectStored, HERE, scratch, start, startEndpoint } from "./setup.ts";

const [EPISODES, TURNS, LATENCY_MS, SLOTS] = [384, 2, 1000, 16];

const redis = await startRedis();
try {
  process.env.BENCH_REDIS = redis.url;
  const endpoint = await startEndpoint(TURNS, { latency: LATENCY_MS });
  const path = configFor(endpoint.url, EPISODES, SLOTS, { queue: { urlEnv: "BENCH_REDIS" } });
  const config = await loadConfig(path);
  // So that the first run is not charged for importing code.
  await checkQueue(config, await loadTasks(config.tasks));

  async function secondsWith(more: number): Promise<number> {
    const workers = Array.from({ length: more }, () =>
      start(join(HERE, "../../pipeline/cli/main.ts"), "worker", path),
    );
    await Promise.all(workers.map(({ stderr }) => once(stderr, "data")));
    const [dir, began] = [scratch(), performance.now()];
    await runCampaign(config, { dir });
    const seconds = (performance.now() - began) / 1e3;
    expectEqual("calls", await endpoint.count(), EPISODES * TURNS);
    await expectStored(dir, EPISODES, TURNS);
    return seconds;
  }

  const [one, four] = [await secondsWith(1), await secondsWith(3)];
  console.log(
    `${EPISODES} episodes of ${TURNS} calls of ${LATENCY_MS} ms, ${SLOTS} at a time on each worker`,
  );
  console.log(
    `1 worker: ${one.toFixed(1)} s; 4 workers: ${four.toFixed(1)} s; ${(one / four).toFixed(2)} times as fast`,
  );
} finally {
  await redis.close();
}
process.exit();
