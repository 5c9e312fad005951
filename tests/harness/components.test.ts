import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { harnessOf, readHarness, without } from "../../harness/harness.ts";
import { asNativeChat } from "../../harness/protocol.ts";
import { defineProcessor, registerProcessor } from "../../index.ts";
import { scratch, write } from "../buffer/setup.ts";
import { scriptedModel } from "../support/scripted.ts";
import { shop } from "./episode.ts";

const ALL = {
  "system.md": "Shop.",
  "tools/price.yaml": "description: what it costs",
  "tools/half.ts": "export default ({ n }) => n / 2;",
  "tools/half.yaml": "description: halves\nparameters:\n  n: { type: number }",
  "processors/break-loops.yaml": "limit: 2",
  "skills/haggle.md": "---\ndescription: paying less\n---\nAsk twice.",
  "skills/fruit.md": "---\ndescription: fruit\nwhen: [FRUIT]\n---\nPears keep well.",
  "agents/scout.md": "---\ndescription: finds prices\ntools: [price, buy]\n---\nScout.",
  "memory/shop.md": "The shop shuts at six.",
  "memory/own.md": "---\nfrom: [t]\n---\nLearnt from this very task.",
};

function read(files: Record<string, string>) {
  const folder = scratch();
  for (const [path, text] of Object.entries(files)) write(folder, path, text);
  return readHarness(folder);
}

test("all seven kinds of component act in one episode", async () => {
  const replies = [
    "half(8)",
    'skill("haggle")',
    'scout("Price a pear.")',
    'price("pear")\nbuy("pear")',
    "It is 2.",
    'buy("pear")',
  ];
  const { system, results, turns, fired, reward } = await shop(ALL, replies);
  expect(system).toMatch(
    /^Shop\..*price\(fruit, count\): what it costs.*half\(n\): halves.*Pears keep well\.\n\nThe shop shuts at six\.$/s,
  );
  expect(results).toEqual(["4", "Ask twice.", "It is 2.", "2", "There is no tool buy.", "1 bought"]);
  expect(turns.map(({ agent }) => agent)).toEqual([
    undefined,
    undefined,
    undefined,
    "scout",
    "scout",
    undefined,
  ]);
  expect(turns[3].messages).toMatchObject([
    { content: expect.stringMatching(/^Scout\./) },
    { content: "Price a pear." },
  ]);
  expect(fired.sort()).toEqual([
    "agents/scout",
    "memory/shop",
    "skills/fruit",
    "skills/haggle",
    "tools/half",
    "tools/price",
  ]);
  expect(reward).toBe(1);
});

test("a sub-agent buys no extra turns", async () => {
  const { turns, results } = await shop(ALL, ['scout("Go.")', ...Array(9).fill('price("pear")')], {
    maxTurns: 3,
  });
  expect(turns).toHaveLength(3);
  expect(results[0]).toBe("scout stopped early: turn_limit.");
});

test("a tool's code may take the place of the task's own", async () => {
  const code = 'export default async (args, tools) => (await tools.call("price", args)).text + " euros";';
  expect((await shop({ "tools/price.ts": code }, ['price("pear")'])).results).toEqual(["2 euros"]);
});

test("a key that a tool shows is hidden from the model and the record", async () => {
  const { turns } = await shop({}, ["weather()"], { secrets: ["rain rain"] });
  expect(JSON.stringify(turns)).not.toContain("rain rain");
});

test("any component can be removed, by name, path or folder", () => {
  const left = (name: string) =>
    Object.keys(ALL).filter((path) => !without(harnessOf(ALL), name).files[path]);
  expect(["tools/half", "break-loops", "agents/scout.md", "memory/", "system.md"].map(left)).toEqual([
    ["tools/half.ts", "tools/half.yaml"],
    ["processors/break-loops.yaml"],
    ["agents/scout.md"],
    ["memory/shop.md", "memory/own.md"],
    ["system.md"],
  ]);
});

test("a harness reads the same as Windows and macOS save it", async () => {
  const saved = Object.entries(ALL).map(([path, text]) => [
    path.startsWith("tools/") ? path.replace(".yaml", ".YML") : path.toUpperCase(),
    `\uFEFF${text}\n`.replaceAll("\n", "\r\n"),
  ]);
  const clutter = { "README.md": "Notes.", "MEMORY/.DS_Store": "", "MEMORY/shop.md~": "" };
  expect((await read({ ...Object.fromEntries(saved), ...clutter })).version).toBe(harnessOf(ALL).version);
});

test.each([
  ["processors/mine.js", "", /mine.js: this is no component/],
  ["processors/mine.ts", "\nexport default {", /mine.ts, line 2/],
  ["processors/mine.ts", "export default { afterModel() {} };", /mine.ts: .*only hooks: task_start/],
  ["tools/mine.ts", 'import fs from "node:fs"; export default () => fs;', /mine.ts: .*cannot import node:fs/],
  ["skills/mine.md", "---\ndescription: d\nwhne: x\n---\nText.", /mine.md, line 3: .*whne/],
  ["skills/mine.md", "No header.", /mine.md.*description/],
  ["memory/mine.md", "", /mine.md: it holds no text/],
])("a bad %s is refused with its place and cause", async (path, text, message) => {
  await expect(read({ "system.md": "", [path]: text })).rejects.toThrow(message);
});

test("a program can add a processor of its own", async () => {
  registerProcessor(
    defineProcessor({
      name: "sign",
      settings: z.object({ name: z.string() }),
      create: ({ name }) => ({ task_start: () => ({ system: `${name} in ${process.release.name}` }) }),
    }),
  );
  expect((await shop({ "processors/sign.yaml": "name: Shop" }, [])).system).toBe("Shop in node");
});

test("a reply is replayed only for the same tools, descriptions and model", async () => {
  const model = { ...scriptedModel(() => "Done."), nativeTools: true };
  const settings = { model, models: { other: model } };
  const { turns } = await shop({}, [], settings);
  const isReplayed = async (files) =>
    (await shop(files, [], { ...settings, replay: turns })).turns[0].replayed;
  expect(await isReplayed({ "processors/break-loops.yaml": "" })).toBe(true);
  expect(await isReplayed({ "tools/price.yaml": "parameters: { fruit: { description: which } }" })).toBe(
    false,
  );
  expect(await isReplayed({ "processors/filter-tools.yaml": "hide: [weather]" })).toBe(false);
  expect(await isReplayed({ "processors/route-model.yaml": "routes: [{ model: other }]" })).toBe(false);
});

test("whatever processors do to a history, each native call is followed by its one result", () => {
  const id = fc.constantFrom("a", "b", "c");
  const message = fc.oneof(
    fc.constant({ role: "user", content: "u" }),
    fc.option(id, { nil: undefined }).map((toolCallId) => ({ role: "tool", content: "t", toolCallId })),
    fc.uniqueArray(id).map((ids) => ({
      role: "assistant",
      content: "",
      toolCalls: ids.map((id) => ({ id, name: "f", arguments: "{" })),
    })),
  );
  const property = fc.property(fc.array(message), (history) => {
    let open: string[] = [];
    for (const { role, toolCalls = [], toolCallId } of asNativeChat(history)) {
      expect(role === "tool" ? toolCallId : undefined).toBe(open.shift());
      if (role !== "tool") open = toolCalls.map((call) => JSON.parse(call.arguments) && call.id);
    }
    expect(open).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
