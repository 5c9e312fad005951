import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { runEpisode } from "../../harness/episode.ts";
import { harnessOf, readHarness } from "../../harness/harness.ts";
import { Interrupt } from "../../harness/hooks.ts";
import { formatCall, parseCalls } from "../../harness/protocol.ts";
import { ContextOverflow } from "../../models/model.ts";
import { tool, toolbox } from "../../tasks/tools.ts";
import { scratch, write } from "../buffer/setup.ts";
import { scriptedModel } from "../support/scripted.ts";

const task = { id: "t", prompt: "Echo hi.", split: "train" };
const echo = tool("echo", "says it back", z.object({ text: z.string() }), ({ text }) => ({ text }));
const solver = ({ messages }) => (messages.length === 2 ? 'echo(text="hi")' : messages.at(-1).content);

function run({ handlers = {}, script = solver, tools = [echo], verify, ...settings } = {}) {
  const check = verify ?? ((answer) => ({ reward: Number(answer === "hi"), success: answer === "hi" }));
  const environment = { tasks: [task], start: () => ({ ...toolbox(tools), verify: check }) };
  const harness = { ...harnessOf({ "system.md": "Help." }), chain: [{ name: "probe", handlers }] };
  const model = scriptedModel(script);
  return runEpisode(environment, {
    harness,
    model,
    task,
    seed: 0,
    temperature: 1,
    maxTokens: 32,
    maxTurns: 3,
    ...settings,
  });
}

test("the eight hooks fire in order, and passing an event is no effect", async () => {
  const fired = [];
  const hooks =
    "task_start step_start before_model after_model before_tool after_tool step_end task_end".split(" ");
  const outcome = await run({
    handlers: Object.fromEntries(hooks.map((hook) => [hook, () => void fired.push(hook)])),
  });
  expect(fired).toEqual([...hooks.slice(0, 7), ...hooks.slice(1, 4), "step_end", "task_end"]);
  expect(outcome).toMatchObject({ status: "completed", reward: 1, effects: [] });
});

test("a turn records the request as sent and the reply as sampled", async () => {
  const { turns, effects } = await run({
    handlers: {
      before_model: (event, { turn }) => (turn === 0 ? { ...event, append: "Be quick." } : undefined),
      after_model: (event, { turn }) => (turn === 1 ? { ...event, content: "repaired" } : undefined),
    },
  });
  expect(turns[0].messages.at(-1).content).toBe("Echo hi.\n\nBe quick.");
  expect(turns[1].text).toBe("hi");
  expect(effects.map(({ hook, turn }) => [hook, turn])).toEqual([
    ["before_model", 0],
    ["after_model", 1],
  ]);
});

test("before_tool may split, swallow or refuse a call", async () => {
  const results = async (before_tool) =>
    (await run({ handlers: { before_tool } })).turns[0].toolCalls.map(({ result }) => result);
  expect(await results((call) => [call, { ...call, arguments: '{"text":"ho"}' }])).toEqual(["hi", "ho"]);
  expect(await results(() => [])).toEqual([]);
  expect(await results((call) => ({ ...call, refusal: "No." }))).toEqual(["No."]);
});

test.each([
  [
    "before_tool",
    (event) => ({ ...event, name: "other" }),
    /changed "name", which before_tool does not permit/,
  ],
  ["after_tool", (event) => ({ ...event, error: true }), /changed "error"/],
  ["task_end", (event) => ({ ...event, answer: "forged" }), /changed "answer"/],
  ["after_model", () => [], /split or swallowed/],
  ["step_start", (event) => void event.history.pop(), /Cannot delete/],
])("a change that %s does not permit is an error with no reward", async (hook, handler, message) => {
  expect(await run({ handlers: { [hook]: handler } })).toMatchObject({
    status: "error",
    reward: null,
    feedback: expect.stringMatching(message),
  });
});

const raise = (error) => () => {
  throw error;
};

test("each way to end has its status", async () => {
  expect(await run({ script: () => 'echo("x")' })).toMatchObject({ status: "turn_limit", reward: 0 });
  expect(await run({ script: raise(new ContextOverflow()) })).toMatchObject({
    status: "context_overflow",
    reward: 0,
  });
  expect(await run({ handlers: { step_end: raise(new Interrupt()) } })).toMatchObject({
    status: "interrupted",
    reward: 0,
  });
  expect(await run({ verify: raise(new Error("broken")) })).toMatchObject({ status: "error", reward: null });
  expect(await run({ verify: () => ({ reward: Number.NaN }) })).toMatchObject({
    status: "error",
    reward: null,
  });
});

test("a model that is down stops the run, and is never a reward of 0", async () => {
  await expect(run({ script: raise(new Error("down")) })).rejects.toThrow("down");
});

test("replay reuses replies until a request differs, and tools still run", async () => {
  const { turns } = await run();
  const flags = (outcome) => outcome.turns.map(({ replayed, sampled }) => [replayed, sampled]);
  expect(flags(await run({ replay: turns, script: raise(new Error("called")) }))).toEqual([
    [true, false],
    [true, false],
  ]);
  expect(flags(await run({ replay: turns, temperature: 0.5 }))).toEqual([
    [false, true],
    [false, true],
  ]);

  const changeable = { ...echo, run: () => ({ text: "something else today" }) };
  const diverged = await run({ replay: turns, tools: [changeable] });
  expect(flags(diverged)).toEqual([
    [true, false],
    [false, true],
  ]);
  expect(diverged.reward).toBe(0);
});

test("any arguments survive being written as a call and parsed", () => {
  const args = fc.dictionary(fc.stringMatching(/^[a-z]{1,5}$/), fc.jsonValue({ stringUnit: "binary" }));
  const property = fc.property(args, (value) => {
    expect(parseCalls(formatCall("echo", value), [echo.spec])).toEqual([
      { name: "echo", arguments: JSON.stringify(value) },
    ]);
  });
  fc.assert(property, { seed: 1, numRuns: 500, examples: [[{ a: "line\u2028break" }]] });
});

test("a harness's version follows its content, however the files were saved", async () => {
  const version = async (system, extra = {}) => {
    const dir = scratch();
    for (const [name, text] of Object.entries({ "system.md": system, ...extra })) write(dir, name, text);
    return (await readHarness(dir)).version;
  };
  expect(await version("\uFEFFOne\r\ntwo\r\n")).toBe(await version("One\ntwo"));
  expect(await version("One")).not.toBe(await version("Two"));
  expect(await version("One", { "processors/break-loops.yaml": "" })).not.toBe(await version("One"));
  await expect(version("One", { "processors/break-loops.yaml": "\nlimit: 0" })).rejects.toThrow(
    /break-loops.yaml, line 2: limit/,
  );
  const rivals = { "processors/constrain-calls.yaml": "", "processors/repair-calls.yaml": "" };
  await expect(version("One", rivals)).rejects.toThrow(/cannot stand beside/);
});

test("a key that a verifier tells is not stored", async () => {
  const verify = () => ({
    reward: 0,
    success: false,
    feedback: "401 for our-own-key",
    expected: "our-own-key",
  });
  expect(await run({ verify, secrets: ["our-own-key"] })).toMatchObject({
    feedback: "401 for [redacted]",
    expected: "[redacted]",
  });
});

test.each(["verify", "call"])(
  "a %s that fails on every task stops the run, and on one task only that episode",
  async (part) => {
    const tasks = ["a", "b", "c"].map((id) => ({ id, prompt: id, split: "train" }));
    const failingOn = (ids) => ({
      tasks,
      fingerprint: "",
      start: ({ id }) => ({
        tools: [{ name: "go", description: "", parameters: {}, final: true }],
        call: () => ({ text: "" }),
        verify: () => ({ reward: 1, success: true }),
        ...(ids.includes(id) && { [part]: () => Promise.reject(new Error("no such table")) }),
      }),
    });
    const settings = {
      harness: harnessOf({ "system.md": "Go." }),
      model: scriptedModel(() => "go()"),
      task: tasks[0],
      seed: 0,
      temperature: 1,
      maxTokens: 9,
      maxTurns: 2,
    };
    await expect(runEpisode(failingOn(["a", "b", "c"]), settings)).rejects.toThrow(
      /none worked.*no such table/,
    );
    expect(await runEpisode(failingOn(["a"]), settings)).toMatchObject({ status: "error", reward: null });
  },
);
