import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { runCampaign } from "../../pipeline/campaign.ts";
import { secretsOf } from "../../pipeline/roles.ts";
import { campaignOn, colourRows, scriptedPolicy } from "../support/scripted.ts";

test("the queue's password is kept out of a recorded failure, however it is spelled", async () => {
  const url = "redis://:open%2Fsesame@127.0.0.1:6379";
  vi.stubEnv("TEST_REDIS", url);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { config, dir } = campaignOn(colourRows(2), { mode: "frozen", queue: { urlEnv: "TEST_REDIS" } });
  // With a policy that is given, no queue is opened.
  const policy = scriptedPolicy(() => expect.fail(`no ${url} with open/sesame`));
  await expect(runCampaign(config, { dir, policy })).rejects.toThrow();
  expect(readFileSync(`${dir}/run.json`, "utf8")).toContain(
    "no redis://:[redacted]@127.0.0.1:6379 with [redacted]",
  );
});

test("a key of the agent's own is not taken for one of the campaign's", () => {
  vi.stubEnv("SEARCH_KEY", "only-for-the-agent");
  onTestFinished(() => void vi.unstubAllEnvs());
  const agent = { command: ["agent"], env: ["SEARCH_KEY"] };
  expect(secretsOf(campaignOn(colourRows(1), { agent }).config)).toEqual([]);
});
