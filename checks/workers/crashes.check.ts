import { expect, test } from "vitest";
import { runCampaign } from "../../pipeline/campaign.ts";
import { column, openBuffer } from "../../tests/buffer/setup.ts";
import { colours, EPISODES, episodesIn, launch, localEpisodes, redisFor, until, workerOn } from "./fleet.ts";

test.each([
  ["no persistence", []],
  ["an append-only file", ["--appendonly", "yes", "--appendfsync", "always"]],
  ["an old snapshot", ["--dbfilename", "old.rdb"]],
])("a worker is killed and Redis, with %s, restarted: no episode is lost or doubled", async (kind, flags) => {
  const redis = await redisFor(...flags);
  const { config, dir, state, requests } = await colours();
  const expected = await localEpisodes(config);
  requests.length = 0;
  state.delay = 100;
  const doomed = launch("worker", config);
  const waits: (string | null)[] = [];
  const run = runCampaign(config, {
    dir,
    onEvent: (event) => event.type === "waiting" && waits.push(event.reason),
  });
  await until(() => requests.length >= 30);
  if (kind === "an old snapshot") await redis.client.save();
  await doomed.kill();
  workerOn(config);
  workerOn(config);
  await until(() => requests.length >= 110);
  await redis.kill();
  await until(() => waits.includes("Redis cannot be reached"));
  await redis.start();
  await run;

  expect(await episodesIn(dir)).toEqual(expected);
  expect(await column(await openBuffer(dir), "SELECT count(*) FROM trajectories")).toEqual([EPISODES]);
  // Only what was under way at each blow may be asked for twice: 4 episodes, and then 8 and their successors.
  expect(requests.length).toBeLessThanOrEqual(EPISODES + 4 + 16);
  console.log(`${kind}: ${requests.length} calls for ${EPISODES} episodes`);
});

test("a killed campaign pays for no episode twice, and a worker that is told to stop gives its own back", async () => {
  await redisFor();
  const { config, dir, state, requests } = await colours();
  state.delay = 30;
  const [worker, first] = [launch("worker", config), launch("run", config, "--dir", dir)];
  await until(() => requests.length >= 60);
  await first.kill();
  const atDeath = requests.length;
  await until(() => requests.length >= atDeath + 20);
  const stopping = new AbortController();
  const second = runCampaign(config, { dir, signal: stopping.signal });
  await until(() => requests.length >= 150);
  stopping.abort();
  await expect(second).rejects.toThrow(/abort|Stopped/);
  await runCampaign(config, { dir });
  expect(requests).toHaveLength(EPISODES);

  const third = runCampaign({ ...config, cycles: 2 }, { dir });
  await until(() => requests.length >= EPISODES + 10);
  expect(await worker.kill("SIGTERM")).toEqual([0, null]);
  workerOn(config);
  await third;
  expect(await episodesIn(dir)).toEqual(await localEpisodes({ ...config, cycles: 2 }));
});
