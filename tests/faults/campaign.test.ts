import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { runCampaign } from "../../index.ts";
import { edit, everything, MEMORY, multiplier, RULE, world } from "../aegis/world.ts";
import { openBuffer, scratch, write } from "../buffer/setup.ts";
import { isAlive } from "../environments/support.ts";
import { campaignAt, startServer } from "../export/served.ts";
import { KEY, send } from "../providers/server.ts";
import { campaignOn, colourRows, scriptedPolicy } from "../support/scripted.ts";

test("every score comes from episodes of its own task, sample and model version", async () => {
  const settings = { mode: "model-only", collect: { tasks: 6, samples: 4 }, gate: { repeats: 2 } };
  const { config, dir } = campaignOn(colourRows(6), { ...settings, rollout: { evalTemperature: 1 } });
  const policy = scriptedPolicy(({ messages, seed }, random, version) => {
    const prompt = messages.at(-1).content;
    const isRight = prompt.startsWith("train") && random() < 0.5;
    return isRight ? prompt.split(" ").at(-1) : JSON.stringify([prompt, version, seed]);
  });
  const cycles = await runCampaign(config, { dir, policy });
  expect(cycles.map(({ modelVersion }) => modelVersion)).toEqual(["base", "m1", "m2"]);

  const episodes = await (await openBuffer(dir)).read("true");
  const signed = episodes.filter(({ success }) => !success);
  for (const { prompt, modelVersion, turns } of signed)
    expect(JSON.parse(turns[0].text).slice(0, 2)).toEqual([prompt, modelVersion]);
  expect(new Set(signed.map(({ turns }) => turns[0].text)).size).toBe(signed.length);
  expect(policy.requests).toHaveLength(episodes.length);
  // A reused episode would be missing here.
  const count = (origin, version) =>
    episodes.filter((episode) => episode.origin === origin && episode.modelVersion === version).length;
  expect(
    ["base", "m1", "m2"].map((version) =>
      ["collect", "gate", "measure"].map((origin) => count(origin, version)),
    ),
  ).toEqual([
    [24, 12, 6],
    [24, expect.toSatisfy((episodes) => episodes >= 12), 6],
    [0, 12, 6],
  ]);
});

test("an edit with the hash of its parent or of another edit is no candidate, however lucky its episodes would be", async () => {
  const same = [`${RULE}\r\n`, `\uFEFF${RULE}`].map((text) => edit("prompt", { "system.md": text }));
  const drafts = [...same, MEMORY, MEMORY];
  const evolver = ({ messages }) => drafts[Number(/Write edit (\d+)/.exec(messages[1].content)[1]) - 1];
  const { run, log } = await world({ evolver }, { evolve: { candidates: drafts.length } });
  await run();
  const refused = (await log()).filter(({ shipped }) => !shipped);
  expect(refused.map(({ reason, callsSpent, pairs }) => [reason, callsSpent, pairs]).sort()).toEqual([
    ["it is the same as another candidate", 0, 0],
    ["it leaves the harness unchanged", 0, 0],
    ["it leaves the harness unchanged", 0, 0],
  ]);
});

/** By the setting that names it, a campaign that starts `run` with a time limit. */
const PROGRAMS = {
  "tasks.verifier": async (run, timeout) => {
    const { config, dir } = campaignOn(colourRows(1), { mode: "frozen", cycles: 0 });
    return {
      config: { ...config, tasks: { ...config.tasks, verifier: { command: run }, timeout } },
      dir,
      policy: scriptedPolicy(() => "red"),
    };
  },
  agent: async (command, timeout) => ({
    ...campaignOn(colourRows(1), { mode: "frozen", cycles: 0, agent: { command, timeout } }),
    policy: scriptedPolicy(() => "red"),
  }),
  "train.command": async (run, timeout) =>
    campaignAt((await startServer("vllm")).url, { run, timeout }, { cycles: 1 }),
  hook: async (run, timeout) => ({
    ...campaignOn(colourRows(1), { mode: "frozen", cycles: 0, hook: { run, timeout } }),
    policy: scriptedPolicy(() => expect.fail("outage")),
  }),
};

test.each(Object.keys(PROGRAMS))("the time limit of %s ends its whole process tree, on time", async (key) => {
  const pids = join(scratch(), "pids");
  // The grandchildren ignore SIGTERM and hold the pipes. One has lost its parent, and one has a group of its own.
  const script = `trap "" TERM; (sleep 300 & echo $! >> "$0"); set -m; sleep 300 & echo $! $$ >> "$0"; wait`;
  const { config, ...options } = await PROGRAMS[key](["bash", "-c", script, pids], 1);
  const start = Date.now();
  await runCampaign(config, options).catch((error) =>
    expect(error.message).toMatch(/(more than|after) 1 s|outage/),
  );
  expect(Date.now() - start).toBeLessThan(60_000);
  const started = readFileSync(pids, "utf8").match(/\d+/g);
  expect(started.length).toBeGreaterThanOrEqual(3);
  await expect.poll(() => started.filter(isAlive), { timeout: 20_000 }).toEqual([]);
});

test.each([
  ["in a refusal", send(400, { error: { message: `Bad request from ${KEY}` } })],
  ["in an outage", send(503, { error: { message: `No capacity for ${KEY}` } })],
])("a key that the endpoint repeats %s reaches no file", async (_, reply) => {
  const script = (body) => (body.messages[1].content.includes("141") ? reply : multiplier(body));
  const it = await world({}, { script, cycles: 0 });
  await it.run().catch((error) => expect(error.message).toContain("[redacted]"));
  const stored = await everything(it);
  expect(stored).toContain("[redacted]");
  expect(stored).not.toContain(KEY);
});

test("a key that the trainer prints reaches no file", async () => {
  const run = [
    "sh",
    write(scratch(), "train.sh", 'echo "batch $COEVO_BATCH, key $GATEWAY, $HF_TOKEN"; exit 1'),
  ];
  const { dir, config } = campaignAt((await startServer("vllm")).url, { run }, { cycles: 1 });
  // One is known from the config, and one by its name.
  vi.stubEnv("GATEWAY", KEY).stubEnv("HF_TOKEN", "hf_the_trainers_own");
  onTestFinished(() => void vi.unstubAllEnvs());
  config.policy.apiKeyEnv = "GATEWAY";
  await expect(runCampaign(config, { dir })).rejects.toThrow(/The trainer failed/);
  const buffer = await openBuffer(dir);
  const stored = await everything({ dir, query: (sql) => buffer.query(sql) });
  expect(readFileSync(join(dir, "trainer.log"), "utf8")).toContain("key [redacted], [redacted]");
  expect(stored.includes(KEY)).toBe(false);
});

test("an edit that helps only the train tasks does not ship, though the checks and the Critic pass it", async () => {
  const narrow = edit("skill", {
    "skills/known.md": "---\ndescription: d\nwhen: ['Multiply 10']\n---\nWrite plain digits.",
  });
  const { run, log, query } = await world({ evolver: () => narrow });
  const [first, last] = await run();
  expect(await query("SELECT DISTINCT success FROM trajectories WHERE origin = 'screen'")).toEqual([
    { success: true },
  ]);
  expect(await log()).toMatchObject([{ stage: "gate", shipped: false }]);
  expect(last.harnessVersion).toBe(first.harnessVersion);
});
