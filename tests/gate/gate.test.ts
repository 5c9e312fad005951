import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { BATCH, editOf, World } from "../../bench/gate/world.ts";
import { gate } from "../../harness/gate/gate.ts";
import { harnessOf } from "../../harness/harness.ts";
import { harnessSet } from "../../harness/variants.ts";
import { Config } from "../../pipeline/config.ts";
import { rollouts } from "../../pipeline/rollouts.ts";
import { arenaOf } from "../../pipeline/steps/arena.ts";
import { toolbox } from "../../tasks/tools.ts";
import { openBuffer } from "../buffer/setup.ts";
import { scriptedModel } from "../support/scripted.ts";

async function decisions(edits, settings = {}, world = new World(1, settings)) {
  const batch = await world.run([], "train", 1, BATCH);
  return (await world.gate([], edits, 1, batch)).map(({ decision }) => decision);
}

test("the best of a race ships, with its evidence, and the others stop early", async () => {
  const [none, gain, harm] = await decisions([editOf("a", 0), editOf("b", 30), editOf("c", -20)]);
  expect([none.shipped, gain.shipped, harm.shipped]).toEqual([false, true, false]);
  expect(gain.reason).toMatch(/^it gained \+0\.\d\d reward on \d+ validation tasks$/);
  expect(gain.effectLow >= 0 && gain.effectLow < 0.3 && gain.effectHigh > 0.3).toBe(true);
  expect(JSON.parse(gain.pairIds)).toHaveLength(gain.pairs);
  expect(harm.pairs).toBeLessThan(gain.pairs);
});

test("calls spent and saved are the calls that the model did and did not get", async () => {
  const world = new World(2);
  const [decision] = await decisions([editOf("a", 15, "tasks")], {}, world);
  expect(decision.callsSaved).toBeGreaterThan(decision.callsSpent);
  expect(world.calls).toBe(BATCH + decision.pairs + decision.callsSpent);
});

test("an edit that never fires is stopped at the screen, for no call", async () => {
  const [decision] = await decisions([{ ...editOf("a", 30), tasks: 0 }]);
  expect(decision).toMatchObject({
    stage: "screen",
    reason: expect.stringContaining("never fired"),
    callsSpent: 0,
    pairs: 0,
  });
});

test("with the embedded provider, candidates take turns, so its batches do not depend on the disk's speed", async () => {
  const tasks = [{ id: "t", prompt: "Hi", split: "validation" }];
  const environment = {
    tasks,
    start: () => ({ ...toolbox([]), verify: () => ({ reward: 0, success: false }) }),
  };
  const delays = [50, 0];
  const buffer = { ids: () => setTimeout(delays.shift(), new Set()), append: async () => {} };
  const campaign = {
    config: Config.parse({ tasks: { file: "" }, harness: "" }),
    environment,
    buffer,
    emit: () => {},
  };
  const model = scriptedModel(() => "");
  const [first, second] = ["first", "second"].map((text) => harnessSet([harnessOf({ "system.md": text })]));
  const arena = arenaOf(campaign, 1, { harness: first, model });
  await Promise.all(
    [first, second].map((harness) => arena.challenge(harness, [{ taskId: "t", sample: 0, turns: [] }])),
  );
  expect(model.requests.map(({ messages }) => messages[0].content)).toEqual(["first", "second"]);
});

test("the papers' rules decide as published", async () => {
  const shipped = async (rule, points) => (await decisions([editOf("a", points)], { rule }))[0].shipped;
  expect([await shipped("seesaw", 8), await shipped("seesaw", 50)]).toEqual([false, true]);
  expect([await shipped("two-splits", -15), await shipped("two-splits", 30)]).toEqual([false, true]);
  expect(await shipped("ship-then-roll-back", -5)).toBe(true);
});

/** One candidate whose system prompt is `system`, against "Old and wordy", with rewards from `rewardOf`. */
async function decide(system, rewardOf, settings = {}, rewardRange = [0, 1]) {
  const tasks = Array.from({ length: 110 }, (_, i) => ({
    id: `t${i}`,
    prompt: `${i}`,
    split: i < 100 ? "validation" : "train",
  }));
  const verify = (answer) => ({ reward: Number(answer), success: Number(answer) === rewardRange[1] });
  const environment = { tasks, rewardRange, start: () => ({ ...toolbox([]), verify }) };
  const config = Config.parse({
    tasks: { file: "" },
    harness: "",
    rollout: { evalTemperature: 1 },
    gate: settings,
  });
  const campaign = { config, environment, buffer: await openBuffer(), emit: () => {} };
  const model = scriptedModel(({ messages }, random) =>
    String(rewardOf(messages[0].content === system, messages[1].content, random)),
  );
  const parent = harnessOf({ "system.md": "Old and wordy" });
  const agent = { harness: harnessSet([parent]), model };
  const batch = await rollouts(
    campaign,
    1,
    "collect",
    agent,
    tasks.slice(100).map((task) => ({ task, sample: 0, temperature: 1, draw: 1 })),
  );
  const arena = { ...arenaOf(campaign, 1, agent), validation: tasks.slice(0, 100).map(({ id }) => id) };
  const proposal = { harness: harnessOf({ "system.md": system }), fixes: [], fired: () => true };
  return (await gate(arena, { incumbent: agent.harness, parent, batch }, [proposal]))[0].decision;
}

test("only a regression that retests confirm blocks a gain", async () => {
  const broken = (edited, task) => Number(edited !== (task === "0"));
  expect(await decide("New and wordy", broken)).toMatchObject({
    shipped: false,
    reason: expect.stringMatching(/confirmed that it breaks t0$/),
  });
  expect((await decide("New and wordy", broken, { regressions: 1 })).shipped).toBe(true);
  let unlucky = 4;
  const flaky = (edited, task) => Number(task === "0" ? !edited || unlucky-- <= 0 : edited);
  expect((await decide("New and wordy", flaky)).shipped).toBe(true);
  expect(unlucky).toBeLessThan(0);
});

test("a gain over the token cap does not ship, and the same score for clearly fewer tokens does", async () => {
  const costly = await decide("New, and very much more wordy", Number, { maxExtraTokens: 0.5 });
  expect(costly).toMatchObject({
    shipped: false,
    reason: expect.stringMatching(/more tokens, over the cap of 50%/),
  });
  const same = (_, task) => Number(task) % 2;
  expect(await decide("New", same)).toMatchObject({
    shipped: true,
    reason: expect.stringMatching(/saves \d+% of the tokens at no loss/),
  });
  expect((await decide("New and wordy", same)).shipped).toBe(false);
  expect((await decide("New", (edited, task) => Number(!edited || task % 5 > 0))).shipped).toBe(false);
});

test("rewards may lie in any bounded range, and effects are in their units", async () => {
  const decision = await decide("New and wordy", (edited) => (edited ? 20 : -10), {}, [-50, 50]);
  expect(decision).toMatchObject({ shipped: true, effect: expect.closeTo(30) });
});

test("a candidate whose episodes crash gains nothing by it", async () => {
  const decision = await decide("New and wordy", (edited, task) =>
    edited ? (task < 100 && task % 2 ? "crash" : 0.9) : 0.5,
  );
  expect(decision).toMatchObject({ shipped: false, stage: "gate" });
});
