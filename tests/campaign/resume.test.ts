import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Stopped } from "../../core/errors.ts";
import { runCampaign } from "../../pipeline/campaign.ts";
import { Config } from "../../pipeline/config.ts";
import { checkCampaign } from "../../pipeline/run/inputs.ts";
import { campaignStatus } from "../../pipeline/status.ts";
import { column, openBuffer, scratch, write } from "../buffer/setup.ts";
import { campaignOn, colourRows, rambler, scriptedPolicy } from "../support/scripted.ts";

const SMALL = { mode: "frozen", cycles: 0, collect: { tasks: 50, samples: 1 } };

function campaign(settings = {}, size = 3) {
  const { config, dir } = campaignOn(colourRows(size), { ...SMALL, ...settings });
  const run = (options = {}, script = rambler) =>
    runCampaign(config, { dir, policy: scriptedPolicy(script), ...options });
  const setTasks = (rows) =>
    writeFileSync(
      config.tasks.file,
      rows.map(([prompt, answer, split]) => JSON.stringify({ prompt, answer, split })).join("\n"),
    );
  return { config, dir, run, setTasks };
}

const MORE = [
  ["new train is red", "red", "train"],
  ["new test is red", "red", "test"],
];
const withAnswer = (rows, prompt) => rows.map((row) => (row[0] === prompt ? [prompt, "pink", row[2]] : row));
const outage = () => expect.fail("outage");

test("new tasks wait for a cycle's start, changed ones go on, and new test tasks are never scored", async () => {
  const { dir, run, setTasks } = campaign();
  await run();
  await expect(run({ once: true }, outage)).rejects.toThrow(/outage/);
  setTasks([...withAnswer(colourRows(3), "train 0 is red"), ...MORE]);
  const notes = [];
  await run({ once: true, onEvent: ({ text }) => text && notes.push(text) });
  expect(notes).toEqual([
    "tasks: 1 new, used from cycle 2; 1 changed; 1 new in the test split, held out and not scored",
  ]);
  expect(await run({ once: true })).toHaveLength(3);
  const sql = "SELECT cycle || ' ' || prompt FROM trajectories WHERE prompt LIKE 'new%'";
  const buffer = await openBuffer(dir);
  expect(await column(buffer, sql)).toEqual(["2 new train is red"]);
  const revised = "SELECT DISTINCT prompt FROM trajectories SEMI JOIN revised_tasks USING (task_id)";
  expect(await column(buffer, revised)).toEqual(["train 0 is red"]);
  expect(Object.values(JSON.parse(readFileSync(`${dir}/tasks.json`, "utf8")))).toHaveLength(11);
});

test("a cycle finishes though train tasks that it collected have gone since", async () => {
  const { run, setTasks } = campaign({ mode: "harness-only", cycles: 1, evolve: { candidates: 1 } }, 9);
  await expect(run({}, (request) => (request.constraint ? outage() : "Hmm"))).rejects.toThrow(/outage/);
  setTasks(colourRows(9).slice(3));
  const [, { harnessNote }] = await run({}, ({ constraint, messages }) =>
    constraint ? messages.at(-1).content.split(" ").at(-1) : "Hmm",
  );
  expect(harnessNote).toMatch(/^shipped/);
});

test("what would spoil the curve is refused with the difference, and leaves the campaign as it was", async () => {
  const { config, dir, run, setTasks } = campaign();
  await run();
  const rows = colourRows(3);
  for (const [tasks, message] of [
    [withAnswer(rows, "test 1 is green"), /a test task, has changed .*"test 1 is green"/],
    [rows.slice(0, -1), /a test task, is gone/],
    [rows.with(0, [...rows[0].slice(0, 2), "validation"]), /moved from train to validation/],
  ]) {
    setTasks(tasks);
    await expect(checkCampaign(config, dir)).rejects.toThrow(message);
  }
  await expect(run()).rejects.toThrow(/would spoil the curve/);
  expect((await campaignStatus(dir)).state).toBe("finished");
  setTasks(rows);
  const own = Config.parse({ ...config, agent: { command: ["node"] } });
  await expect(checkCampaign(own, dir)).rejects.toThrow(/agent: was none, is now node/);
});

test("a campaign that recorded only a fingerprint takes new tasks after one run with its old ones", async () => {
  const { dir, run, setTasks } = campaign();
  await run();
  const manifest = JSON.parse(readFileSync(`${dir}/campaign.json`, "utf8"));
  const { agent, ...fixed } = manifest.fixed;
  writeFileSync(`${dir}/campaign.json`, JSON.stringify({ ...manifest, fixed }));
  for (const name of ["task-set.json", "run.json", "notices.json", "steps/0-spend.json"])
    rmSync(`${dir}/${name}`);
  // A pid that is alive, but no lock.
  writeFileSync(`${dir}/run.lock`, String(process.ppid));
  expect(await campaignStatus(dir)).toMatchObject({ state: "finished", spent: { campaign: { calls: 3 } } });
  setTasks([...colourRows(3), ...MORE]);
  await expect(run()).rejects.toThrow(/tasks: was \w+, is now \w+\n.*only a hash of its tasks/);
  setTasks(colourRows(3));
  await run();
  setTasks([...colourRows(3), ...MORE]);
  expect(await run({ once: true })).toHaveLength(2);
});

test("settings may change until an episode is stored", async () => {
  const { config, dir, run } = campaign();
  await expect(run({}, outage)).rejects.toThrow(/outage/);
  await expect(checkCampaign({ ...config, seed: 1 }, dir)).resolves.toMatchObject({ fixed: { seed: 1 } });
});

test("new tasks renew a spent patience", async () => {
  const { run, setTasks } = campaign({ mode: "harness-only", cycles: 3, evolve: { patience: 1 } }, 9);
  const right = ({ messages }) => messages.at(-1).content.split(" ").at(-1);
  expect(await run({}, right)).toHaveLength(2);
  setTasks([...colourRows(9), ...MORE]);
  expect(await run({}, right)).toHaveLength(3);
});

test("a stop keeps the finished episodes, and waits for no call in flight", async () => {
  const { config, dir } = campaign({}, 6);
  const [stop, policy] = [new AbortController(), scriptedPolicy(rambler)];
  const model = await policy.serve("base");
  const generate = (request) =>
    policy.requests.length < 4 ? model.generate(request) : new Promise(() => {});
  const onEvent = ({ done }) => done === 4 && stop.abort();
  const stuck = { ...policy, serve: async () => ({ ...model, generate }) };
  await expect(runCampaign(config, { dir, policy: stuck, onEvent, signal: stop.signal })).rejects.toThrow(
    Stopped,
  );
  expect(await campaignStatus(dir)).toMatchObject({ state: "stopped", trajectories: 4 });
  await runCampaign(config, { dir, policy });
  expect(policy.requests).toHaveLength(6);
});

test("the cycle for which isDone holds is measured, also after a failure in it", async () => {
  const { run } = campaign({ measure: { every: 9 } });
  const isDone = async ({ buffer }) => (await column(buffer, "SELECT sum(calls) FROM usage"))[0] >= 9;
  const late = (request, random) => (request.temperature === 0 ? outage() : rambler(request, random));
  await run();
  await expect(run({ isDone }, late)).rejects.toThrow(/outage/);
  expect((await run({ isDone })).map(({ testSuccess }) => testSuccess)).toEqual([0, null, 0]);
});

test("the hook hears of a failure once, and of an approval after it has been down", async () => {
  const script = `const fs = require("fs"); const notice = fs.readFileSync(0, "utf8"); const { dir } = JSON.parse(notice);
    if (fs.existsSync(dir + ".down")) process.exit(1); fs.appendFileSync(dir + ".log", notice);`;
  const hook = { run: [process.execPath, "-e", script] };
  const { dir, run } = campaign(
    { mode: "harness-only", cycles: 1, hook, evolve: { candidates: 1, maxRisk: "none" } },
    9,
  );
  const heard = () => readFileSync(`${dir}.log`, "utf8").trim().split("\n").map(JSON.parse);
  for (const _ of [1, 2]) await expect(run({}, () => expect.fail("$(touch x) is down"))).rejects.toThrow();
  expect(heard()).toMatchObject([{ event: "failed", message: "$(touch x) is down", dir }]);
  expect(await campaignStatus(dir)).toMatchObject({ state: "failed", reason: "$(touch x) is down" });

  writeFileSync(`${dir}.down`, "");
  const solver = ({ constraint, messages }) =>
    constraint ? messages.at(-1).content.split(" ").at(-1) : "Hmm";
  expect(await run({}, solver)).toHaveLength(2);
  rmSync(`${dir}.down`);
  for (const _ of [1, 2]) await run({}, solver);
  const { waiting, waitingFor } = await campaignStatus(dir);
  expect(waitingFor).toBe("approval");
  expect(heard().slice(1)).toMatchObject([{ event: "approval", candidate: waiting }]);
  expect(existsSync("x")).toBe(false);
});

const SCRIPT = `import fs from "node:fs";
  const { OPENAI_BASE_URL: url, OPENAI_API_KEY: key } = process.env;
  const body = JSON.stringify({ messages: [{ role: "user", content: fs.readFileSync(0, "utf8") }] });
  await fetch(url + "/chat/completions", { method: "POST", headers: { authorization: "Bearer " + key }, body });
  fs.appendFileSync(process.argv[2], "ran");`;

function ownAgent() {
  const folder = scratch();
  const command = [process.execPath, write(folder, "agent.mjs", SCRIPT), write(folder, "agent.log", "")];
  const edit = (more) => write(folder, "agent.mjs", SCRIPT + more);
  return { edit, ...campaign({ agent: { command, concurrency: 1 } }, 2) };
}

test("an edit of the agent's script is refused, once a campaign has recorded the script", async () => {
  const { config, dir, run, edit } = ownAgent();
  await run();
  edit('console.log("red");');
  await expect(run({ once: true })).rejects.toThrow(/code: was agent.mjs #\w+, is now agent.mjs #\w+/);
  edit("");
  // The log that its command names has changed too, and is no code.
  await checkCampaign(config, dir);

  const manifest = JSON.parse(readFileSync(`${dir}/campaign.json`, "utf8"));
  delete manifest.fixed["agent.command's code"];
  writeFileSync(`${dir}/campaign.json`, JSON.stringify(manifest));
  edit("// as it is found");
  await run();
  edit("");
  await expect(run()).rejects.toThrow(/began with other settings/);
});

test("an edit of the agent's script during a run stops it, and no episode of the new script is stored", async () => {
  const { dir, run, edit } = ownAgent();
  const onEvent = ({ done }) => done === 1 && edit('console.log("green");');
  await expect(run({ onEvent })).rejects.toThrow(/its code changed during the run/);
  expect(await campaignStatus(dir)).toMatchObject({ state: "failed", trajectories: 1 });
  edit("");
  expect(await run()).toMatchObject([{ testSuccess: 0 }]);
});
