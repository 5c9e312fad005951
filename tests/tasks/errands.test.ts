import { expect, test } from "vitest";
import { runEpisode } from "../../harness/episode.ts";
import { harnessOf } from "../../harness/harness.ts";
import { errands, MAX_ERRANDS } from "../../tasks/errands/suite.ts";
import { scriptedModel } from "../support/scripted.ts";

const suite = (seed, train = 120) => errands({ seed, train, validation: 60, test: 60 });

/** Solves a task from its prompt and the tool results alone. */
function expert({ messages }) {
  const [, { content: prompt }, ...rest] = messages;
  const result = rest.at(-1)?.content;
  const path = /(\w+(?:'s \w+)+)/.exec(prompt)?.[1].split("'s ");
  if (path) {
    const hop = rest.length / 2;
    const value = hop === 0 ? path[0] : new RegExp(`${path[hop]}: (\\w+)`).exec(result)[1];
    return hop === path.length - 1 ? `answer("${value}")` : `lookup("${value}")`;
  }
  const words = /the (?:cheapest )?(.*)\./.exec(prompt)[1].split(" ");
  if (!result) return `search(kind="${words.at(-1)}")`;
  const fitting = result.split("\n").filter((line) => line.startsWith(words.join("-")));
  return `buy(code="${fitting.sort((a, b) => a.at(-1) - b.at(-1))[0].split(":")[0]}")`;
}

function play(environment, script, files = {}) {
  const settings = {
    harness: harnessOf({ "system.md": "Go.", ...files }),
    model: scriptedModel(script),
    temperature: 1,
    maxTokens: 32,
    maxTurns: 4,
  };
  return Promise.all(
    environment.tasks.map((task, seed) => runEpisode(environment, { ...settings, task, seed })),
  );
}

test("every task can be solved with its tools in four turns", async () => {
  expect(new Set((await play(suite(7), expert)).map(({ reward }) => reward))).toEqual(new Set([1]));
});

test("guessing among well-formed calls earns partial credit, and hardly ever succeeds", async () => {
  const guess = ({ constraint: { choices } }, random) => choices[Math.floor(random() * choices.length)];
  const outcomes = await play(suite(7), guess, { "processors/constrain-calls.yaml": "" });
  expect(outcomes.filter(({ success }) => success).length / outcomes.length).toBeLessThan(0.05);
  expect(outcomes.filter(({ reward }) => reward > 0 && reward < 1).length).toBeGreaterThan(20);
});

test("a seed fixes the suite, no prompt stands twice, and more train tasks change no other", () => {
  const { tasks } = suite(3, MAX_ERRANDS - 120);
  expect(new Set(tasks.map(({ prompt }) => prompt)).size).toBe(MAX_ERRANDS);
  expect(tasks.slice(0, 240)).toEqual(suite(3).tasks);
  expect(suite(4).fingerprint).not.toBe(suite(3).fingerprint);
});
