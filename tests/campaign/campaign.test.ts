import { cpSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readHarnessSet } from "../../harness/variants.ts";
import { ContextOverflow, RequestRefused } from "../../models/model.ts";
import { runCampaign } from "../../pipeline/campaign.ts";
import { harnessLog } from "../../pipeline/harnesses.ts";
import { campaignStatus } from "../../pipeline/status.ts";
import { column, openBuffer, scratch, write } from "../buffer/setup.ts";
import { campaignOn, colourRows, rambler, scriptedPolicy } from "../support/scripted.ts";

async function run(script, settings = {}, rows = colourRows()) {
  const { config, dir } = campaignOn(rows, settings);
  const policy = scriptedPolicy(script);
  const cycles = await runCampaign(config, { dir, policy });
  return { config, dir, policy, cycles, buffer: await openBuffer(dir) };
}

const timeless = (cycles) => cycles.map(({ seconds, ...record }) => record);

let first = null;

/** What the usual campaign did and stored. It runs once, for all the tests that compare with it. */
function usual() {
  first ??= run(rambler).then(async ({ cycles, policy, buffer }) => ({
    cycles,
    policy,
    episodes: await buffer.read("true"),
    candidates: await buffer.query("FROM candidates ORDER BY id"),
  }));
  return first;
}

test("a cycle ships an edit and trains on groups that span harness versions", async () => {
  const { cycles, policy } = await usual();
  expect(cycles[0].testSuccess).toBe(0);
  expect(cycles[1].harnessNote).toMatch(/^shipped constrain-answer/);
  expect(cycles[2].testSuccess).toBeGreaterThan(0.6);
  expect(policy.trained.map(({ parent }) => parent)).toEqual(["base", "m1"]);
  const spanning = policy.trained[1].groups.filter(
    ({ episodes }) => new Set(episodes.map(({ trajectory }) => trajectory.harnessVersion)).size > 1,
  );
  expect(spanning.length).toBeGreaterThanOrEqual(policy.trained[1].groups.length / 2);
});

test("no validation or test episode reaches the evolver or the trainer", async () => {
  const { dir, policy, buffer } = await run(rambler, { cycles: 3 });
  const trained = policy.trained.flatMap(({ groups }) => groups.flatMap(({ episodes }) => episodes));
  expect(new Set(trained.map(({ trajectory }) => trajectory.split))).toEqual(new Set(["train"]));
  const files = readdirSync(`${dir}/harnesses`, { recursive: true }).filter((path) => path.endsWith(".yaml"));
  const mined = files.map((path) => readFileSync(`${dir}/harnesses/${path}`, "utf8")).join("");
  expect(mined).toMatch(/train \d+ is/);
  expect(mined).not.toMatch(/validation|test/);
  expect(await column(buffer, "SELECT DISTINCT split || ' ' || origin FROM trajectories ORDER BY 1")).toEqual(
    ["test measure", "train collect", "train screen", "validation gate"],
  );
});

test("other test answers change the curve and no decision", async () => {
  const rows = colourRows().map(([prompt, answer, split]) => [
    prompt,
    split === "test" ? "pink" : answer,
    split,
  ]);
  const other = await run(rambler, {}, rows);
  expect(other.cycles[2].testSuccess).toBe(0);
  expect(await other.buffer.query("FROM candidates ORDER BY id")).toEqual((await usual()).candidates);
});

test.each([
  ["frozen", false, false],
  ["harness-only", true, false],
  ["model-only", false, true],
  ["co-evolve", true, true],
])("the mode %s", async (mode, evolves, trains) => {
  const script = (request, random) => (random() < 0.2 ? "red" : rambler(request, random));
  const { cycles } = await run(script, { mode, cycles: 1 });
  expect([cycles[1].harnessVersion !== cycles[0].harnessVersion, cycles[1].modelVersion !== "base"]).toEqual([
    evolves,
    trains,
  ]);
});

test("after a failure at any point, the same call ends as an unbroken run does, and pays nothing twice", async () => {
  const whole = await usual();
  const { config, dir } = campaignOn(colourRows());
  let answered = 0;
  let cycles = null;
  for (let attempt = 0; !cycles; attempt++) {
    let left = 53;
    const policy = scriptedPolicy((request, random) => {
      if (left-- <= 0) throw new Error("outage");
      answered++;
      return rambler(request, random);
    });
    cycles = await runCampaign(config, { dir, policy }).catch(
      (error) => void expect(error.message).toMatch(/outage/),
    );
    if (attempt === 0) expect((await campaignStatus(dir)).state).toBe("failed");
  }
  expect(timeless(cycles)).toEqual(timeless(whole.cycles));
  expect(await (await openBuffer(dir)).read("true")).toEqual(whole.episodes);
  expect(answered).toBe(whole.policy.requests.length);
});

test("a copied campaign goes on, but not with settings that would spoil its curve", async () => {
  const { config, dir, policy } = await run(rambler, { cycles: 1 });
  const copy = scratch();
  cpSync(dir, copy, { recursive: true });
  await expect(runCampaign({ ...config, seed: 5 }, { dir: copy, policy })).rejects.toThrow(
    /seed: was 0, is now 5/,
  );
  const [first, second] = await Promise.allSettled(
    [0, 1].map(() => runCampaign({ ...config, cycles: 2 }, { dir: copy, policy })),
  );
  expect([first, second].map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
  expect(await campaignStatus(copy)).toMatchObject({ state: "finished", planned: 2 });
});

test("a cycle with no signal says why, and the test split is measured first and last", async () => {
  const { cycles } = await run(({ messages }) => messages.at(-1).content.split(" ").at(-1), {
    cycles: 3,
    measure: { every: 2 },
  });
  expect(cycles[1].harnessNote).toBe("no signal: every train episode succeeded");
  expect(cycles[1].modelNote).toMatch(/^no signal: no task in the window has rewards that differ/);
  expect(cycles.map(({ testSuccess }) => testSuccess)).toEqual([1, null, 1, 1]);
});

test("episodes with an error count as failures in the test score, and are shown", async () => {
  const script = ({ messages }) => {
    const [, index, , colour] = messages.at(-1).content.split(" ");
    if (index >= 10) throw new RequestRefused("no");
    return colour;
  };
  expect((await run(script, { cycles: 0 })).cycles[0]).toMatchObject({
    testSuccess: 0.25,
    testReward: 0.25,
    testErrors: 30,
  });
});

test("a validation split too small to pass anything is refused before the start", async () => {
  await expect(run(rambler, {}, colourRows(4))).rejects.toThrow(
    /the validation split has 4 tasks, and this campaign needs at least 5/,
  );
});

test("a model that is worse than the best so far is withheld, also when it sinks by small steps", async () => {
  const script = ({ messages }, random, version) => {
    const [split, index, , colour] = messages.at(-1).content.split(" ");
    const failing = { base: 0, m1: 4, m2: 8, m3: 20 }[version];
    return (split === "train" ? random() < 0.5 : index >= failing) ? colour : "wrong";
  };
  const { cycles, policy } = await run(script, { mode: "model-only", cycles: 3 }, colourRows(24));
  expect(cycles.map(({ modelVersion }) => modelVersion)).toEqual(["base", "m1", "m1", "m1"]);
  expect(cycles[3]).toMatchObject({
    bestModelVersion: "base",
    modelNote: expect.stringMatching(/^withheld/),
  });
  expect(policy.trained.map(({ parent }) => parent)).toEqual(["base", "m1", "m1"]);
});

test("under ship-then-roll-back, the next batch undoes an edit that hurt", async () => {
  const script = ({ messages, constraint }, random) =>
    random() < (constraint ? 0.1 : 0.7) ? messages.at(-1).content.split(" ").at(-1) : "no";
  const { cycles } = await run(script, {
    mode: "harness-only",
    evolve: { candidates: 1 },
    gate: { rule: "ship-then-roll-back" },
    collect: { tasks: 16, samples: 1 },
  });
  expect(cycles[1].harnessVersion).not.toBe(cycles[0].harnessVersion);
  expect(cycles[2]).toMatchObject({
    harnessVersion: cycles[0].harnessVersion,
    harnessNote: expect.stringMatching(/^rolled back/),
  });
});

test("an edit that helps one family and hurts another becomes a variant, which unseen tasks reach", async () => {
  const rows = colourRows(60).map(([prompt, ...rest], i) => [
    `${i % 2 ? "Tell me which paint" : "Name the lamp, as"} ${prompt}`,
    ...rest,
  ]);
  const script = ({ messages, constraint }) => {
    const prompt = messages.at(-1).content;
    return prompt.includes("paint") === Boolean(constraint) ? prompt.split(" ").at(-1) : "Hmm";
  };
  const settings = { mode: "harness-only", cycles: 1, collect: { tasks: 40, samples: 2 } };
  expect((await run(script, settings, rows)).cycles[1].testSuccess).toBe(0.5);
  const { cycles, dir, buffer } = await run(script, { ...settings, gate: { variants: 2 } }, rows);
  expect(cycles[1].testSuccess).toBe(1);
  const routed = await readHarnessSet(`${dir}/harnesses/${cycles[1].harnessVersion}`);
  const used = await column(
    buffer,
    "SELECT DISTINCT harness_version FROM trajectories WHERE split = 'test' AND cycle = 1 ORDER BY 1",
  );
  expect(used).toEqual(["paint", "lamp"].map((word) => routed.pick(`A new ${word}`).version).sort());
});

test("a success with no step to show gives a refused edit, and does not stop the campaign", async () => {
  const module = write(
    scratch(),
    "env.ts",
    `export default { start: (task) => ({ verify: (reply) => reply === null }) };`,
  );
  const { config, dir } = campaignOn(colourRows(6), { mode: "harness-only", cycles: 1 });
  const policy = scriptedPolicy((_, random) => {
    if (random() < 0.5) throw new ContextOverflow();
    return "Hmm";
  });
  await runCampaign({ ...config, tasks: { ...config.tasks, module } }, { dir, policy });
  expect(await harnessLog(dir)).toMatchObject([
    { edit: "demonstrations", reason: expect.stringMatching(/does not work.*steps/) },
  ]);
});
