import { expect, test } from "vitest";
import { stringify } from "yaml";
import { z } from "zod";
import { runEpisode } from "../../harness/episode.ts";
import { harnessOf } from "../../harness/harness.ts";
import { final, tool, toolbox } from "../../tasks/tools.ts";
import { scriptedModel } from "../support/scripted.ts";

const read = tool("read", "reads", z.object({ name: z.string() }), () => ({ text: "page 42" }));
const done = final(tool("done", "ends", z.object({ ok: z.boolean() }), () => ({ text: "" })));

/** Runs the task "Open a-1" with the replies in order. The verifier's feedback is the final answer. */
function run(processors, replies, tools = [read, done]) {
  const files = Object.entries(processors).map(([name, settings]) => [
    `processors/${name}.yaml`,
    stringify(settings),
  ]);
  const harness = harnessOf({ "system.md": "Help.", ...Object.fromEntries(files) });
  const task = { id: "t", prompt: "Open a-1", split: "train" };
  const environment = {
    start: () => ({ ...toolbox(tools), verify: (feedback) => ({ reward: 0, success: false, feedback }) }),
  };
  const model = scriptedModel(() => replies.shift());
  return runEpisode(environment, {
    harness,
    model,
    task,
    seed: 0,
    temperature: 1,
    maxTokens: 32,
    maxTurns: 3,
  });
}

const READ = 'read(name="a-1")';
const texts = (turn) => turn.messages.slice(1).map(({ content }) => content);

test("constrain-calls allows grounded calls, and only finishing ones on the last turn", async () => {
  const { turns } = await run({ "constrain-calls": {} }, [READ, READ, "done(true)"]);
  const finishing = ["done(ok=true)", "done(ok=false)"];
  expect(turns[0].constraint.choices).toEqual(['read(name="Open")', READ, ...finishing]);
  expect(turns[1].constraint.choices).toContain('read(name="42")');
  expect(turns[2].constraint.choices).toEqual(finishing);
  const free = await run({ "constrain-calls": { free: ["read"], turns: "first" } }, [READ, "Bye"]);
  expect(free.turns.map(({ constraint }) => constraint)).toEqual([
    { choices: finishing, prefixes: ["read("] },
    null,
  ]);
});

test("break-loops refuses a repeated call and takes it out of the constraint", async () => {
  const { turns } = await run({ "break-loops": {}, "constrain-calls": {} }, [READ, READ, "done(true)"]);
  expect(turns[1].constraint.choices).not.toContain(READ);
  expect(turns.slice(0, 2).map(({ toolCalls }) => toolCalls[0].error)).toEqual([false, true]);
});

test("the repairs take a call or an answer out of prose", async () => {
  const replies = ['Sure (I think), Read(name="a (1)") next.', "That makes 7, so 1,234.5 in all."];
  const { turns, feedback } = await run(
    { "repair-calls": {}, "repair-answer": { keep: "last-number" } },
    replies,
  );
  expect(turns[0].toolCalls[0].arguments).toBe('{"name":"a (1)"}');
  expect(feedback).toBe("1234.5");
});

test("restate-task and trim-context change the request, and not the record of the tool's result", async () => {
  const restated = await run({ "restate-task": {} }, [READ, "Bye"]);
  expect(texts(restated.turns[1]).at(-1)).toBe("page 42\n\nTask: Open a-1");
  const trimmed = await run({ "trim-context": { characters: 53 } }, [READ, READ, "Bye"]);
  expect(texts(trimmed.turns[2])).toEqual(["Open a-1", READ, "p[cut]", READ, "page 42"]);
  expect(trimmed.turns[0].toolCalls[0].result).toBe("page 42");
});

test("a task sees the most similar example and lesson, never its own or one with other tools", async () => {
  const examples = [
    { task: "t", prompt: "Open a-1 please", steps: ["own"] },
    { task: "u", prompt: "Open a-1 now", steps: ["fly()"] },
    { task: "v", prompt: "Open b-2", steps: ['read(name="b-2")', "page", "similar"] },
    { task: "w", prompt: "Sing", steps: ["unlike"] },
  ];
  const entries = examples
    .toSpliced(1, 1)
    .map(({ task, prompt, steps }) => ({ task, prompt, lesson: steps.at(-1) }));
  const { turns } = await run({ demonstrations: { examples }, lessons: { count: 1, entries } }, ["Bye"]);
  expect(texts(turns[0])).toEqual(["Open b-2", 'read(name="b-2")', "page", "similar", "Open a-1"]);
  expect(turns[0].messages[0].content).toMatch(/earlier tasks:\n- "Open b-2": similar$/);
});
