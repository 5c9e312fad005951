/** A user's program. It is compiled strictly against the installed package, and run beside its campaign. */
import assert from "node:assert/strict";
import { campaignStatus, loadConfig, ReplayBuffer, runCampaign } from "coevo";

const cycles = await runCampaign(await loadConfig("coevo.yaml"), { dir: "campaign" });
assert.deepEqual(
  cycles.map(({ cycle }) => cycle),
  [0, 1],
);

const buffer = await ReplayBuffer.open("campaign");
const [{ tokens }] = await buffer.query<{ tokens: number }>("SELECT sum(len(logprobs)) AS tokens FROM turns");
await buffer.close();
assert.ok(tokens > 0);

// @ts-expect-error The types are there: this is no `any`.
assert.equal((await campaignStatus("campaign")).missing, undefined);
