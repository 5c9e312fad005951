import { expect, test } from "vitest";
import { BudgetSpent } from "../../core/errors.ts";
import { runCampaign } from "../../pipeline/campaign.ts";
import { colours, EPISODES, episodesIn, localEpisodes, redisFor, until, workerOn } from "./fleet.ts";

test("an outage on the workers stops the run, which goes on afterwards", async () => {
  await redisFor();
  const { config, dir, state, requests } = await colours();
  state.delay = 10;
  workerOn(config);
  const run = runCampaign(config, { dir });
  await until(() => requests.length >= 60);
  state.isDown = true;
  await expect(run).rejects.toThrow(/^worker .*503/);
  expect((await episodesIn(dir)).length).toBeGreaterThan(50);
  state.isDown = false;
  await runCampaign(config, { dir });
  expect(await episodesIn(dir)).toEqual(await localEpisodes(config));
});

test.each([
  ["tokens", 700],
  ["cost", 70],
])("the campaign's cap on %s holds across workers, whatever their own prices", async (measure, cap) => {
  await redisFor();
  const { config, dir, state, requests } = await colours({ budget: { campaign: { [measure]: cap } } });
  state.delay = 10;
  const uncapped = { ...config, budget: { cycle: {}, campaign: {} } };
  for (let i = 0; i < 3; i++) workerOn({ ...uncapped, policy: { ...config.policy, price: undefined } });
  await expect(runCampaign(config, { dir })).rejects.toThrow(BudgetSpent);
  const spent = requests.length;
  expect(spent).toBeGreaterThanOrEqual(70);
  expect(spent).toBeLessThanOrEqual(70 + 12);
  await expect(runCampaign(config, { dir })).rejects.toThrow(BudgetSpent);
  await runCampaign(uncapped, { dir });
  expect(requests).toHaveLength(EPISODES);
});
