import { appendFileSync, cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { runCampaign } from "../../pipeline/campaign.ts";
import { loadConfig } from "../../pipeline/config.ts";
import { embeddedPolicy } from "../../pipeline/embedded-policy.ts";
import { evaluate } from "../../pipeline/evaluate.ts";
import { checkQueue } from "../../pipeline/queue/open.ts";
import { loadTasks } from "../../tasks/sources.ts";
import { CODE, everything, world } from "../../tests/aegis/world.ts";
import { scratch } from "../../tests/buffer/setup.ts";
import { campaignAt, mistagged, startServer } from "../../tests/export/served.ts";
import { KEY, serve } from "../../tests/providers/server.ts";
import { campaignOn, colourRows } from "../../tests/support/scripted.ts";
import { tinyModel } from "../../tests/support/tiny-model.ts";
import { colours, episodesIn, localEpisodes, queue, redisFor, until, workerOn } from "./fleet.ts";

test("an evolved harness reaches the workers, the gate replays there, and no secret crosses or is stored", async () => {
  const redis = await redisFor();
  const [monitor, commands] = [await redis.client.monitor(), [] as string[]];
  monitor.on("monitor", (_, args) => commands.push(args.join(" ")));
  const campaign = await world({ evolver: () => CODE }, { queue });
  const config = await loadConfig(campaign.path);
  workerOn({ ...config, harness: "absent" });
  await campaign.run();
  monitor.disconnect();

  expect(await campaign.log()).toMatchObject([{ shipped: true, callsSpent: 0 }]);
  expect(await episodesIn(campaign.dir)).toEqual(await localEpisodes(config));
  expect(commands.join()).toMatch(/after_model/);
  expect(commands.join()).not.toContain(KEY);
  expect(commands.join()).not.toContain(campaign.policy.endpoint.baseUrl);
  expect(await everything(campaign)).not.toContain(redis.password);
  expect(await evaluate(config, { dir: campaign.dir })).toMatchObject({ success: 1 });
});

test("the embedded model's adapters reach a worker with a disk of its own", async () => {
  await redisFor();
  const model = tinyModel();
  const { config, dir } = campaignOn(colourRows(12), {
    policy: { model },
    collect: { tasks: 6, samples: 4 },
    rollout: { maxTokens: 8 },
    gate: { repeats: 1 },
    queue,
  });
  const copy = join(scratch(), model.split("/").at(-1) as string);
  cpSync(model, copy, { recursive: true });
  workerOn({ ...config, policy: { provider: "embedded", model: copy } });
  await runCampaign(config, { dir });
  const policy = await embeddedPolicy(config, dir, () => {});
  const trained = (await episodesIn(dir)).filter(({ modelVersion }) => modelVersion !== "base");
  const greedy = trained.filter(({ turns }) => turns[0].temperature === 0).slice(0, 5);
  expect(greedy).toHaveLength(5);
  for (const { modelVersion, turns } of greedy) {
    const gap = async (version: string): Promise<number> => {
      const { logprobs } = await (await policy.serve(version)).generate({
        ...turns[0],
        maxTokens: 8,
        seed: 0,
      });
      return Math.abs(logprobs[0] - turns[0].logprobs[0]);
    };
    expect(await gap(modelVersion)).toBeLessThan(1e-4);
    expect(await gap("base")).toBeGreaterThan(1e-4);
  }
});

test.each(["vllm", "sglang"])("a worker reaches %s's adapters by name", async (kind) => {
  await redisFor();
  const { config, dir } = campaignAt((await startServer(kind)).url, {}, { queue });
  workerOn(config);
  expect((await runCampaign(config, { dir })).map(({ testSuccess }) => testSuccess)).toEqual([0, 1, 1]);
  expect(await mistagged(dir)).toEqual([]);
});

test("two campaigns share workers and not episodes, and leave nothing behind that does not expire", async () => {
  const { client } = await redisFor();
  const { config, requests } = await colours();
  const worker = workerOn(config);
  const runs = [config, config, { ...config, seed: 1 }].map((own) => ({ own, dir: scratch() }));
  await Promise.all(runs.map(({ own, dir }) => runCampaign(own, { dir })));
  expect(requests).toHaveLength(600);
  for (const { own, dir } of runs) expect(await episodesIn(dir)).toEqual(await localEpisodes(own));
  await worker.stop();

  const lasting = async (): Promise<string[]> => {
    const keys = await client.keys("*");
    const lives = await Promise.all(keys.map((key) => client.ttl(key)));
    return keys.filter((key, i) => lives[i] === -1 || (lives[i] > 60 && key.includes(":outcome:")));
  };
  const [name] = await client.zrange("coevo:queues", "0", "-1");
  for (const key of await lasting())
    expect(key).toMatch(/^coevo:(queues|jobs-\w+:(meta|id|events|marker|stalled))$/);
  // A week later, the next campaign on that Redis deletes the queue.
  await client.zadd("coevo:queues", 0, name);
  const other = { ...config, policy: { ...config.policy, body: { top_p: 0.5 } } };
  workerOn(other);
  await evaluate(other);
  expect((await lasting()).filter((key) => key.includes(name))).toEqual([]);
});

test("an unlike worker gets no episode, both sides say why, and it reads changed tasks by itself", async () => {
  await redisFor();
  const { config, dir, requests } = await colours({ cycles: 0 });
  const tuned = workerOn({ ...config, policy: { ...config.policy, body: { top_p: 0.5 } } });
  await until(() => tuned.lines.length > 0);
  expect(await checkQueue(config, await loadTasks(config.tasks))).toEqual({
    workers: 0,
    unlike: [expect.stringMatching(/differs in policy.body$/)],
  });
  const waits: (string | null)[] = [];
  const run = runCampaign(config, {
    dir,
    onEvent: (event) => event.type === "waiting" && waits.push(event.reason),
  });
  await until(
    () => /no worker.*differs in policy.body/.test(waits.join()) && /policy.body/.test(tuned.lines.join()),
  );
  expect(requests).toEqual([]);
  const worker = workerOn(config);
  await run;
  expect(waits.at(-1)).toBe(null);

  appendFileSync(config.tasks.file, '\n{"prompt": "new is red", "answer": "red", "split": "test"}');
  expect(await evaluate(config)).toMatchObject({ tasks: 21 });
  expect(worker.lines).toContain("read its tasks again");
});

test("a worker whose server gives less than the campaign's stops the run", async () => {
  await redisFor();
  const [ours, theirs] = [await serve(() => "red", "vllm"), await serve(() => "red", "openai")];
  const { config } = campaignOn(colourRows(3), { policy: ours.endpoint, queue });
  workerOn({ ...config, policy: { ...config.policy, ...theirs.endpoint } });
  await expect(evaluate(config)).rejects.toThrow(/policy: its endpoint has no token ids/);
  expect(theirs.requests).toEqual([]);
});

test("a Redis that cannot be used fails at once, and no password is shown", async () => {
  const redis = await redisFor();
  const { config } = await colours();
  const failure = (url: string): Promise<string> => {
    vi.stubEnv(queue.urlEnv, url);
    return evaluate(config).then(() => "", String);
  };
  expect(await failure(redis.url.replace(redis.password, "not-the-one"))).toMatch(
    /^InputError: [^@]*WRONGPASS/,
  );
  expect(await failure(`${redis.url}/99`)).toMatch(/^InputError: [^@]*out of range/);
  await redis.kill();
  expect(await failure(redis.url)).toMatch(/^Error: [^@]*ECONNREFUSED/);
});
