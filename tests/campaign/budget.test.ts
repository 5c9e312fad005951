import { existsSync, readdirSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { BudgetSpent, InputError, Stopped } from "../../core/errors.ts";
import { sumOf } from "../../pipeline/budget/caps.ts";
import { meterOf } from "../../pipeline/budget/meter.ts";
import { BudgetSettings } from "../../pipeline/budget/settings.ts";
import { runCampaign } from "../../pipeline/campaign.ts";
import { dryRun } from "../../pipeline/dry-run.ts";
import { campaignStatus } from "../../pipeline/status.ts";
import { serve } from "../providers/server.ts";
import { campaignOn, colourRows, rambler, scriptedModel, scriptedPolicy } from "../support/scripted.ts";
import { ask } from "../support/tiny-model.ts";

const SMALL = { mode: "frozen", collect: { tasks: 4, samples: 2 } };
const capped = (config, budget) => ({ ...config, budget: BudgetSettings.parse(budget) });

function ledgerIn(wrap = (value) => value) {
  let spent = sumOf();
  return {
    read: () => wrap({ cycle: spent, campaign: spent }),
    add(spend) {
      spent = sumOf(spent, spend);
    },
  };
}

test("a cap on calls is exact, outlives the run, and raising it goes on without paying twice", async () => {
  const { config, dir } = campaignOn(colourRows(4), SMALL);
  const policy = scriptedPolicy(rambler);
  const run = (calls) => runCampaign(capped(config, { campaign: { calls } }), { dir, policy });
  for (const _ of [1, 2]) {
    await expect(run(21)).rejects.toThrow(BudgetSpent);
    expect(policy.requests).toHaveLength(21);
  }
  expect(await campaignStatus(dir)).toMatchObject({
    state: "waiting",
    waitingFor: "budget",
    reason: expect.stringMatching(/^budget.campaign.calls of 21/),
    spent: { campaign: { calls: 21 }, cycle: { calls: 5 } },
    nextCycle: { calls: 12 },
    overCaps: ["campaign.calls"],
  });
  expect(await run(28)).toHaveLength(3);
  expect(policy.requests).toHaveLength(28);
  expect((await campaignStatus(dir)).state).toBe("finished");
});

test("a cycle's cap starts anew with each cycle but not with each run, and counts calls that failed", async () => {
  const { config, dir } = campaignOn(colourRows(4), { ...SMALL, budget: { cycle: { calls: 12 } } });
  await runCampaign(config, { dir, policy: scriptedPolicy(rambler) });
  const next = (script) => runCampaign(config, { dir, policy: scriptedPolicy(script), once: true });
  await expect(next(() => expect.fail("outage"))).rejects.toThrow(/outage/);
  await expect(next(rambler)).rejects.toThrow(/budget.cycle.calls of 12/);
});

test("money is overshot by no more than the endpoint's calls in flight, and a spent budget sends nothing", async () => {
  const { endpoint, requests, headers } = await serve(() => "x".repeat(99));
  const policy = { ...endpoint, concurrency: 2, price: { input: 0, output: 1e4 } };
  const { config, dir } = campaignOn(colourRows(40), { ...SMALL, policy, budget: { campaign: { cost: 5 } } });
  await expect(runCampaign(config, { dir })).rejects.toThrow(/budget.campaign.cost of 5/);
  expect([5, 6]).toContain(requests.length);
  expect((await campaignStatus(dir)).spent.campaign.cost).toBeCloseTo(requests.length);
  const sent = headers.length;
  await expect(runCampaign(config, { dir })).rejects.toThrow(BudgetSpent);
  expect(headers).toHaveLength(sent);
});

test("time is capped too", async () => {
  const { config, dir } = campaignOn(colourRows(4), { ...SMALL, budget: { cycle: { seconds: 1e-6 } } });
  await expect(runCampaign(config, { dir, policy: scriptedPolicy(rambler) })).rejects.toThrow(
    /cycle.seconds/,
  );
});

test.each([
  [{ budget: { cycle: { calls: 11 } } }, /budget.cycle.calls: 11 allows no real work: .* at least 12/],
  [{ budget: { campaign: { tokens: 20 } } }, /budget.campaign.tokens: 20 allows no real work/],
  [
    {
      budget: { cycle: { cost: 9 } },
      models: { big: { provider: "openai", model: "m", baseUrl: "http://127.0.0.1:1" } },
    },
    /models.big has no price/,
  ],
])("%j is refused before the start", async (settings, message) => {
  const { config, dir } = campaignOn(colourRows(4), { ...SMALL, ...settings });
  const error = await runCampaign(config, { dir }).catch((error) => error);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
  expect(existsSync(dir)).toBe(false);
});

test("metered calls reach the model at once and in order, and a stop does not wait for them", async () => {
  const [seeds, stop] = [[], new AbortController()];
  const hanging = { generate: ({ seed }) => new Promise(() => seeds.push(seed)) };
  const model = meterOf(BudgetSettings.parse({ cycle: { calls: 9 } }), ledgerIn(), stop.signal)(hanging);
  const calls = [1, 2, 3].map((seed) => model.generate(ask("Hi", { seed })));
  expect(seeds).toEqual([1, 2, 3]);
  stop.abort();
  await Promise.all(calls.map((call) => expect(call).rejects.toThrow(Stopped)));
});

test("tokens are capped with a slow ledger, and for a server that reports none", async () => {
  const { generate } = scriptedModel(() => "word ".repeat(100));
  const silent = {
    generate: async (request) => ({
      ...(await generate(request)),
      promptTokens: null,
      completionTokens: null,
    }),
  };
  const model = meterOf(
    BudgetSettings.parse({ campaign: { tokens: 100 } }),
    ledgerIn(async (value) => value),
  )(silent);
  await model.generate(ask("Hi"));
  await expect(model.generate(ask("Hi"))).rejects.toThrow(BudgetSpent);
});

test("a dry run projects at the config's prices, reports a bad endpoint, and writes nothing", async () => {
  const { endpoint, requests } = await serve(() => "x".repeat(99));
  const { config, dir } = campaignOn(colourRows(4), { ...SMALL, cycles: 1, policy: endpoint });
  expect(await dryRun(config, dir)).toMatchObject({ problems: [], leastPerCycle: { calls: 12 } });
  expect([existsSync(dir), requests.length]).toEqual([false, 0]);
  await runCampaign(config, { dir });
  const files = () =>
    readdirSync(dir, { recursive: true }).map((name) => [name, statSync(`${dir}/${name}`).mtimeMs]);
  const before = files();
  const policy = { ...config.policy, price: { input: 0, output: 1e4 }, apiKeyEnv: "UNSET_KEY" };
  expect(await dryRun({ ...config, policy }, dir)).toMatchObject({
    nextCycle: { calls: 12, cost: 12 },
    problems: [expect.stringMatching(/^endpoints: policy: .*UNSET_KEY/)],
  });
  expect(files()).toEqual(before);
});
