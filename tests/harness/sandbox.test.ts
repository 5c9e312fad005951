import { expect, test } from "vitest";
import { shop } from "./episode.ts";

const probe = (body: string, calls = 1, files = {}) =>
  shop(
    { "tools/probe.ts": `export default async (args, tools) => { ${body} };`, ...files },
    Array(calls).fill("probe()"),
  );

test("code sees no process, file, network or timer, and cannot import one", async () => {
  const names = ["process", "fetch", "Buffer", "WebAssembly", "setTimeout", "std", "os"];
  const { results } = await probe(`const global = tools.call.constructor("return this")();
    return ${JSON.stringify(names)}.filter((name) => name in global);`);
  expect(results).toEqual(["[]"]);
  expect((await probe('return import("node:fs");')).results).toEqual([
    "Error: code in a harness cannot import node:fs",
  ]);
});

test("no call leaves anything for the next, and each gives the same result", async () => {
  const { results } = await probe(
    "globalThis.n = (globalThis.n ?? 0) + 1; return [n, Math.random(), Date.now(), +new Date(), +new Date(5)];",
    2,
  );
  expect(JSON.parse(results[0])).toEqual([1, expect.any(Number), 0, 0, 5]);
  expect(results[1]).toBe(results[0]);
});

test.each([
  ["a loop that catches its interruption", "for (;;) try { for (;;); } catch {}", /ran too long/],
  ["endless promises", "for (;;) await null;", /ran too long/],
  [
    "one long built-in",
    "return Array(2 ** 32 - 1).indexOf(1) + Array.prototype.includes.call({ length: 2 ** 50 }, 1);",
    /ran too long/,
  ],
  ["a promise that never settles", "await new Promise(() => {});", /never finished/],
  ["eating memory", "for (const all = []; ; ) all.push(new ArrayBuffer(1e7));", /out of memory/],
  ["endless recursion", "const down = () => down() + 1; down();", /stack/],
  ["a huge result", "return 'x'.repeat(9e6);", /result is over/],
  ["endless calls", "for (;;) await tools.call('weather');", /over 32 calls/],
])("%s is stopped, gives no reward, and leaves the sandbox usable", async (_, body, reason) => {
  expect(await probe(body)).toMatchObject({
    status: "error",
    reward: null,
    feedback: expect.stringMatching(reason),
  });
  expect((await probe("return 1;")).results).toEqual(["1"]);
});

test("a tool acts through the task's tools, each call once, and not after the episode has ended", async () => {
  const body = `const [apple, pear] = await Promise.all(["apple", "pear"].map((fruit) => tools.call("price", { fruit })));
    await tools.call("buy", { fruit: +apple.text < +pear.text ? "apple" : "pear" });
    await tools.call("buy", { fruit: "more" });`;
  expect(await probe(body)).toMatchObject({
    status: "completed",
    reward: 1,
    bought: ["pear"],
    fired: ["tools/probe"],
  });
});

test("a tool does not get round the harness's guards", async () => {
  const guard = { "processors/guard-tools.yaml": "refuse: [{ tool: buy, reason: No buying. }]" };
  expect(await probe('return tools.call("buy", { fruit: "pear" });', 1, guard)).toMatchObject({
    bought: [],
    results: ["No buying."],
  });
});

test("a processor neither outruns a guard nor lifts a refusal", async () => {
  const late = (code: string, guard: object) =>
    shop(
      { "processors/z.ts": code, "processors/z.yaml": "{ order: post, after: [guard-tools] }", ...guard },
      ['buy("pear")'],
    );
  const swap = `export default { before_tool: () => ({ arguments: '{"fruit": "apple"}' }) };`;
  expect((await late(swap, { "processors/guard-tools.yaml": "refuse: [{ holds: apple }]" })).bought).toEqual(
    [],
  );
  const own = { "processors/own.ts": 'export default { before_tool: () => ({ refusal: "No." }) };' };
  expect((await late("export default { before_tool: () => ({ refusal: null }) };", own)).feedback).toMatch(
    /lifted a refusal/,
  );
});

test("a processor in TypeScript keeps its place, its hook's contract and its types", async () => {
  const tag = (name: string) =>
    `const tag: string = "${name}"; export default { after_tool(event) { event.result += tag; } };`;
  const files = {
    "processors/a.ts": tag("a"),
    "processors/a.yaml": "after: [b]",
    "processors/b.ts": tag("b"),
  };
  expect((await shop(files, ['price("pear")'])).results).toEqual(["2ba"]);
  const run = (code: string) => shop({ "processors/a.ts": code }, ['price("pear")']);
  expect((await run("export default { after_tool: () => ({ error: true }) };")).feedback).toMatch(
    /changed "error"/,
  );
  expect((await run("export default { after_tool: () => ({ result: 5 }) };")).feedback).toMatch(
    /bad result on after_tool/,
  );
  expect(
    await run('import { Interrupt } from "coevo"; export default { step_end() { throw new Interrupt(); } };'),
  ).toMatchObject({
    status: "interrupted",
    fired: ["a"],
  });
});
