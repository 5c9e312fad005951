import { expect, test } from "vitest";
import { scriptedModel } from "../support/scripted.ts";
import { shop } from "./episode.ts";

const under = (name: string, settings: string, replies: string[], more = {}) =>
  shop({ [`processors/${name}.yaml`]: settings }, replies, more);

test("compact-history keeps the task and the last steps, and a line for each other", async () => {
  const { turns } = await under("compact-history", "{ characters: 100, keep: 1 }", [
    "weather()",
    'price("pear")',
  ]);
  expect(turns[2].messages.slice(1).map(({ content }) => content)).toEqual([
    expect.stringMatching(/^Buy the fruit.*\n- weather\(\) -> (rain ){20}…$/s),
    'price("pear")',
    "2",
  ]);
});

test("retrieve-memory shows the entries most like the task", async () => {
  const memory = {
    "memory/a.md": "Trains run late.",
    "memory/b.md": "Fruit is at its lowest price in June.",
  };
  expect((await shop({ ...memory, "processors/retrieve-memory.yaml": "count: 1" }, [])).fired).toEqual([
    "retrieve-memory",
    "memory/b",
  ]);
});

test("filter-tools offers the likeliest tools and the final one, and a hidden tool does not run", async () => {
  const { system, results } = await under("filter-tools", "count: 1", ["weather()"]);
  expect(system.match(/^\w+(?=\()/gm)).toEqual(["price", "buy"]);
  expect(results).toEqual(["There is no tool weather."]);
});

test("repair-arguments mends names, choices and types, and leaves a good call alone", async () => {
  expect((await under("repair-arguments", "", ['price(item="Pear", Count="3")'])).results).toEqual(["6"]);
  expect((await under("repair-arguments", "", ['price("pear", 3)'])).fired).toEqual([]);
});

test("verify-before-finish holds back one finish, by tool or in words, but not on the last turn", async () => {
  expect(await under("verify-before-finish", "", ['buy("apple")', 'buy("pear")'])).toMatchObject({
    bought: ["pear"],
  });
  expect(await under("verify-before-finish", "", ["Done.", 'buy("pear")'])).toMatchObject({
    bought: ["pear"],
  });
  expect(await under("verify-before-finish", "", ['buy("apple")'], { maxTurns: 1 })).toMatchObject({
    bought: ["apple"],
  });
});

test("route-model hands turns to another model, whose replies carry no loss", async () => {
  const models = { big: scriptedModel(() => 'buy("pear")') };
  const routes = "routes: [{ model: big, task: boat }, { model: big, fromTurn: 1 }]";
  expect(await under("route-model", routes, ["weather()"], { models })).toMatchObject({
    reward: 1,
    turns: [{ sampled: true }, { sampled: false, model: "big" }],
  });
  expect(await under("route-model", routes, ["weather()"])).toMatchObject({
    status: "error",
    feedback: 'No model is named "big".',
  });
});

test("limit-cost ends an episode that has spent its tokens", async () => {
  expect(await under("limit-cost", "tokens: 10", ["weather()", "weather()"])).toMatchObject({
    status: "interrupted",
    turns: [{}],
  });
});

test("guard-tools refuses calls and cuts results", async () => {
  const settings = "{ refuse: [{ holds: APPLE, reason: No. }], resultCharacters: 10 }";
  expect((await under("guard-tools", settings, ['buy("\\u0061pple")', "weather()"])).results).toEqual([
    "No.",
    "rain \n[190 characters cut]\nrain ",
  ]);
});

test("watch notes what it sees, and changes nothing", async () => {
  expect((await under("watch", "phrases: { wet: Rain, hot: sun }", ["weather()"])).effects).toEqual([
    { processor: "watch:wet", hook: "after_tool", turn: 0 },
  ]);
});

test("mask-cut-off keeps a cut-off reply out of training", async () => {
  const whole = scriptedModel(() => "The ans");
  const model = {
    ...whole,
    generate: async (request) => ({ ...(await whole.generate(request)), finish: "length" }),
  };
  expect((await under("mask-cut-off", "", [], { model })).turns).toMatchObject([{ sampled: false }]);
  expect((await under("mask-cut-off", "", [])).turns).toMatchObject([{ sampled: true }]);
});
