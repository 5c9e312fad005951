import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { InputError } from "../../core/errors.ts";
import { runAgent } from "../../harness/agent.ts";
import { checkAgent } from "../../harness/command/check.ts";
import { exampleOf } from "../../harness/command/folder.ts";
import { AgentSettings } from "../../harness/command/settings.ts";
import { runEpisode } from "../../harness/episode.ts";
import { harnessOf } from "../../harness/harness.ts";
import { ModelFailure } from "../../harness/run.ts";
import { harnessSet } from "../../harness/variants.ts";
import { ContextOverflow } from "../../models/model.ts";
import { ROOT, scratch } from "../buffer/setup.ts";
import { scriptedModel } from "../support/scripted.ts";
import { shop } from "./episode.ts";
import { program } from "./own-agent.ts";

const TEMPLATE = AgentSettings.parse({
  command: [process.execPath, join(ROOT, "templates/agent/agent.mjs")],
});
const shell = (line, settings = {}) => AgentSettings.parse({ command: ["sh", "-c", line], ...settings });

/** The verifier hands the answer back as its feedback. */
function world(count = 1, session = () => ({})) {
  const tasks = Array.from({ length: count }, (_, i) => ({
    id: `t${i}`,
    prompt: `Task ${i}`,
    split: "train",
  }));
  const verify = (answer) => ({ reward: 1, success: true, feedback: answer });
  const environment = { tasks, fingerprint: "", start: (task) => ({ tools: [], verify, ...session(task) }) };
  const model = scriptedModel((_, random) => String(random()));
  const limits = { seed: 0, temperature: 1, maxTokens: 8, maxTurns: 3 };
  const run = (agent, { files = {}, ...settings } = {}) => {
    const harness = harnessOf({ "system.md": "Answer.", ...files });
    return runEpisode(environment, { agent, harness, model, task: tasks[0], ...limits, ...settings });
  };
  return { environment, tasks, model, run };
}

test("the template uses the task's tools, in the harness's words and past its guards", async () => {
  const files = {
    "tools/price.yaml": "description: what it costs",
    "processors/guard-tools.yaml": "refuse: [{holds: apple, reason: No apples.}]",
    "memory/cheap.md": "Pears are cheap.",
  };
  const episode = await shop(files, ['price("pear")\nbuy("apple")', 'buy("pear")'], { agent: TEMPLATE });
  expect(episode).toMatchObject({ status: "completed", reward: 1, results: ["2", "No apples.", "1 bought"] });
  expect(episode.system).toContain("what it costs");
  expect(episode.fired).toEqual(["tools/price", "guard-tools", "memory/cheap"]);
});

test("an MCP client reaches the same tools", async () => {
  const agent = program(`import { Client } from "@modelcontextprotocol/sdk/client/index.js";
    import { StreamableHTTPClientTransport as Transport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
    const mcp = new Client({ name: "a", version: "1" }), headers = { authorization: "Bearer " + client.apiKey };
    await mcp.connect(new Transport(new URL(client.baseURL + "/mcp"), { requestInit: { headers } }));
    const [price, , buy] = (await mcp.listTools()).tools;
    await mcp.callTool({ name: price.name, arguments: { fruit: "apple" } });
    await mcp.callTool({ name: buy.name, arguments: { fruit: await say() } });`);
  expect(await shop({}, ["pear"], { agent })).toMatchObject({ reward: 1, results: ["3", "1 bought"] });
});

test("its copy of the harness lacks what was mined from its task, and all it had dies with the episode", async () => {
  vi.stubEnv("PROVIDER_KEY", "provider-secret");
  vi.stubEnv("SEARCH_KEY", "search-secret");
  onTestFinished(() => void vi.unstubAllEnvs());
  const files = {
    "system.md": `Answer.\n${exampleOf("Task 0")}zero\n${exampleOf("Task 1")}one`,
    "memory/own.md": "---\nfrom: t0\n---\nzero",
    "memory/other.md": "one",
  };
  const code = `await say(); fs.writeFileSync(folder + "/system.md", "");
    print({ task, system, memory: fs.readdirSync(folder + "/memory"), env: process.env })`;
  const { run } = world(1, () => ({ prompt: "The real task" }));
  const secrets = ["provider-secret"];
  const { feedback, effects } = await run(program(code, { env: ["SEARCH_KEY"] }), { files, secrets });
  const { env, ...seen } = JSON.parse(feedback);
  expect(seen).toEqual({
    task: "The real task",
    system: `Answer.\n${exampleOf("Task 1")}one`,
    memory: ["other.md"],
  });
  expect([env.PROVIDER_KEY, env.SEARCH_KEY]).toEqual([undefined, "[redacted]"]);
  expect(effects).toEqual([]);
  expect(existsSync(env.COEVO_HARNESS)).toBe(false);
  await expect(run(program("", { env: ["PROVIDER_KEY"] }), { secrets })).rejects.toThrow(
    "agent.env: PROVIDER_KEY",
  );
});

test("it is seeded, replayed while it asks the same, and stopped at maxTurns", async () => {
  const { run, model } = world();
  const agent = program(`await say({ messages: messages.slice(1) }); for (;;) await say().catch(() => {});`);
  const first = await run(agent);
  expect([first.status, first.turns.length, first.reward]).toEqual(["turn_limit", 3, 1]);
  const second = await run(agent, { files: { "system.md": "Think." }, replay: first.turns });
  expect(second.turns.map(({ replayed }) => replayed)).toEqual([true, false, false]);
  expect(second.turns.map(({ text }) => text)).toEqual(first.turns.map(({ text }) => text));
  expect(model.requests).toHaveLength(5);
});

test("a model that is down stops the run, even if the agent shrugs it off", async () => {
  const cause = new Error("The budget is spent.");
  const model = { generate: () => Promise.reject(cause) };
  const error = await world()
    .run(program("await say().catch(() => print(0))"), { model })
    .catch((e) => e);
  expect([error instanceof ModelFailure, error.cause]).toEqual([true, cause]);
});

test("a crash has no reward, but an overflow that it dies of is scored", async () => {
  const { run } = world();
  const crashed = await run(program(`await say(); throw new Error("boom")`));
  expect(crashed).toMatchObject({ status: "error", reward: null, feedback: expect.stringContaining("boom") });
  expect(crashed.turns).toHaveLength(1);
  const unserved = await run(program("await say(); await say({ n: 2 }).catch(() => print(0))"));
  expect(unserved).toMatchObject({ reward: null, feedback: expect.stringContaining("cannot serve") });
  const model = { generate: () => Promise.reject(new ContextOverflow("Long.")) };
  expect(await run(program("await say()"), { model })).toMatchObject({
    status: "context_overflow",
    reward: 1,
  });
});

test("its time limit ends its children too", async () => {
  const file = join(scratch(), "pid");
  const agent = AgentSettings.parse({
    command: ["sh", "-c", 'sleep 60 & echo $! > "$0"; wait', file],
    timeout: 1,
  });
  expect(await world().run(agent)).toMatchObject({
    reward: null,
    feedback: "The agent was stopped after 1 s.",
  });
  const stat = `/proc/${readFileSync(file, "utf8").trim()}/stat`;
  await expect.poll(() => existsSync(stat) && !readFileSync(stat, "utf8").includes(") Z ")).toBe(false);
});

test("a setup in which no task works stops the run, with its cause", async () => {
  const broken = () => {
    throw new Error("no daemon");
  };
  for (const [agent, cause, session] of [
    [AgentSettings.parse({ command: ["no-such-program"] }), "no-such-program"],
    [shell("echo 'No module named x' >&2; exit 1"), "No module named x"],
    [shell("echo 42"), "called no model"],
    [undefined, "could not start: no daemon", broken],
  ]) {
    const error = await world(20, session)
      .run(agent)
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(cause);
  }
});

test("one task that fails, or that needs no model, stops nothing", async () => {
  const crashes = program(`if (task === "Task 0") process.exit(3); await say()`);
  expect(await world(3).run(crashes)).toMatchObject({ status: "error", reward: null });
  const knows = program(`task === "Task 0" ? print(42) : await say()`);
  expect(await world(3).run(knows)).toMatchObject({ status: "completed", feedback: "42", turns: [] });
});

test("no more sessions are open than its concurrency, and one that fails to close keeps its episode", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  let [open, most] = [0, 0];
  const { run } = world(1, () => {
    most = Math.max(most, ++open);
    return { close: () => Promise.reject(new Error(`stuck ${open--}`)) };
  });
  const agent = shell("true", { concurrency: 2 });
  const episodes = await Promise.all(Array.from({ length: 6 }, () => run(agent)));
  expect([most, open, warn.mock.calls.length]).toEqual([2, 0, 6]);
  expect(episodes.map(({ reward }) => reward)).toEqual(Array(6).fill(1));
});

test("a component that cannot act is refused", async () => {
  const files = { "processors/restate-task.yaml": "", "agents/a.md": "---\ndescription: a\n---\nHelp." };
  await expect(world().run(TEMPLATE, { files })).rejects.toThrow(
    /restate-task.yaml, agents\/a.md, which cannot act/,
  );
});

test("the dry run says whether the agent reaches the endpoint and reads its prompt", async () => {
  const harness = harnessSet([harnessOf({ "system.md": "Answer." })]);
  const check = (agent) => checkAgent(world().environment, { agent, harness });
  expect(await check(TEMPLATE)).toMatch(/reached the endpoint$/);
  expect(await check(program("await say({ messages: messages.slice(1) })"))).toContain(
    "no line of system.md",
  );
  await expect(check(program("await say({ n: 3 }).catch(() => {})"))).rejects.toThrow("n: only 1");
});

test("the library runs it too, and can take the last reply as its answer", async () => {
  const harness = harnessSet([harnessOf({ "system.md": "Answer." })]);
  const agent = program(`print("thinking"); await say()`, { answer: "reply" });
  const { answer } = await runAgent({ harness, agent, model: scriptedModel(() => "42"), prompt: "Hi" });
  expect(answer).toBe("42");
});

test("in the library, ./NAME is relative to the current folder", async () => {
  const harness = harnessSet([harnessOf({ "system.md": "Answer." })]);
  const agent = { command: ["head", "-c1", "./package.json"] };
  expect((await runAgent({ harness, agent, model: scriptedModel(() => ""), prompt: "Hi" })).answer).toBe("{");
});
