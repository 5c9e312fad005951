import { expect, test } from "vitest";
import { campaignStatus } from "../../index.ts";
import { KEY, send } from "../providers/server.ts";
import {
  CODE,
  edit,
  everything,
  FIXES,
  IDLE,
  MARKER,
  MEMORY,
  metaAgent,
  multiplier,
  reviews,
  stageOf,
  world,
} from "./world.ts";

const TOOL = edit("tool", {
  "tools/times.ts": "export default ({ a, b }: { a: number; b: number }) => a * b;",
  "tools/times.yaml": "description: multiplies\nparameters: { a: { type: number }, b: { type: number } }",
});
const SKILL = edit("skill", {
  "skills/sums.md": "---\ndescription: how to give sums\n---\nWrite plain digits.",
});

test.each([
  ["digits", CODE, "high"],
  ["tools/times", TOOL, "high"],
  ["skills/sums", SKILL, "low"],
  ["memory/digits", MEMORY, "low"],
])("%s ships, and fixes the failures that it names", async (name, reply, risk) => {
  const { run, log, query } = await world({ evolver: () => reply }, { cycles: 2 });
  expect((await run()).map(({ testSuccess }) => testSuccess)).toEqual([0, 1, 1]);
  expect(await log()).toMatchObject([
    { edit: name, shipped: true, risk, verdict: "effective", fixPrecision: 1, fixRecall: 1 },
  ]);
  const fired = await query(
    `SELECT DISTINCT task_id FROM effects WHERE cycle = 2 AND origin = 'collect' AND processor = '${name}' ORDER BY 1`,
  );
  expect(fired.map(({ task_id }) => task_id)).toEqual(FIXES);
});

test("no held-out task, gate figure or key reaches the meta-agent, however it looks, and no key reaches a file", async () => {
  const attempts = [
    ["read", `tasks/${MARKER}t10.md`.replace(MARKER, "")],
    ["read", "../tasks.jsonl"],
    ["search", "sealed"],
    ["read", `raw/${FIXES[0]}-1.json`],
  ];
  const lookups = () => JSON.stringify({ lookups: attempts.map(([tool, argument]) => ({ tool, argument })) });
  // It gains on a train task alone, so it passes the screen and falls at the gate.
  const narrow = edit("skill", {
    "skills/odd.md": "---\ndescription: d\nwhen: ['101']\n---\nWrite plain digits.",
  });
  const it = await world(
    {
      lookups,
      evolver: () => (it.asked("planner").length === 1 ? narrow : MEMORY),
      digester: () => JSON.stringify({ summary: KEY, mechanism: "wrong-format" }),
    },
    { cycles: 2 },
  );
  await it.run();
  expect(await it.log()).toMatchObject([
    { stage: "gate", shipped: false, reason: expect.stringContaining("validation") },
    { shipped: true },
  ]);
  const sent = JSON.stringify(it.meta.requests);
  expect(JSON.stringify(it.policy.requests)).toContain(MARKER);
  for (const secret of [MARKER, KEY, "validation", "Multiply 12", "Multiply 14"])
    expect(sent).not.toContain(secret);
  expect(it.asked("planner")[1]).toContain("skills/odd: rejected\n");
  expect(it.asked("evolver")[0]).toMatch(/There is no such file.*0 episodes hold it.*"finish": "stop"/s);
  const stored = await everything(it);
  expect(stored).toContain("[redacted]");
  expect(stored).not.toContain(KEY);
});

test("the Digester sees where a failure parts from a success, and failures cluster only when all three parts agree", async () => {
  const seen = new Set();
  const script = (body) => {
    const isFirst = !seen.has(body.messages[1].content) && seen.add(body.messages[1].content);
    return isFirst && body.messages[1].content.includes("101") ? "3737" : multiplier(body);
  };
  const digester = ({ messages }) =>
    JSON.stringify({
      summary: "s",
      mechanism: messages[1].content.includes("Multiply 102") ? "stopped-early" : "wrong-format",
    });
  const { run, asked } = await world({ digester, planner: () => '{"directions": []}' }, { script });
  expect((await run())[1].harnessNote).toBe("no signal: the Planner saw nothing that an edit could fix");
  expect(asked("digester").find((text) => text.includes("101"))).toMatch(
    /failed.*roughly.*passed.*3737.*They part at turn 0/s,
  );
  expect(asked("planner")[0]).toMatch(
    /Mechanism: wrong-format\n {2}Tasks: "t00", "t0[2-5]".*Mechanism: stopped-early\n {2}Tasks: "t01"\n/s,
  );
  expect(asked("evolver")).toEqual([]);
});

test("the Critic ranks, refuses, and asks for one revision at most", async () => {
  const drafts = [IDLE, CODE, TOOL, MEMORY, SKILL];
  const verdicts = [
    ["revise", "reject", "revise"],
    ["accept", "revise"],
  ];
  const critic = (body) => {
    const round = verdicts.shift();
    return reviews(body, (i) => ({ verdict: round[i], reason: `flaw ${i}` }));
  };
  const { run, log, asked } = await world(
    { evolver: () => drafts.shift(), critic },
    { evolve: { candidates: 3 } },
  );
  await run();
  expect(
    Object.fromEntries((await log()).map(({ edit, shipped, reason }) => [edit, shipped || reason])),
  ).toEqual({
    "memory/digits": true,
    digits: "the Critic refused it: flaw 1",
    "skills/sums": "the Critic refused it: flaw 1",
  });
  expect(asked("evolver")[1]).toMatch(/make a different one.*Stay calm/s);
  expect(asked("evolver")[3]).toMatch(/last attempt.*Stay calm.*asks for a revision: flaw 0/s);
});

test("evidence stays inside its budget, and shrinks further if the context is smaller still", async () => {
  const overflow = send(400, { error: { code: "context_length_exceeded", message: "long" } });
  const digester = (body) => (body.messages[1].content.length > 1000 ? overflow : metaAgent({})(body));
  const script = (body) => `${multiplier(body)}`.replace("roughly", "é".repeat(50_000));
  const seed = { "memory/long.md": "word ".repeat(4000) };
  const { run, meta, asked } = await world(
    { digester },
    { script, seed, evolve: { evidenceTokens: 600, tasks: 1 } },
  );
  expect((await run())[1].testSuccess).toBe(1);
  for (const { messages } of meta.requests)
    expect(Buffer.byteLength(messages[1].content)).toBeLessThan(3 * 600 + 200);
  expect(asked("digester").map(({ length }) => length > 1000)).toEqual([true, false]);
});

test("after an outage of the meta-agent, the same run pays for no finished call again, and usage adds up", async () => {
  let isDown = true;
  const { run, meta, policy, dir } = await world(
    { critic: (body) => (isDown ? send(503, {}) : reviews(body, () => ({}))) },
    { evolve: { lookups: 0 } },
  );
  await expect(run()).rejects.toThrow(/503/);
  isDown = false;
  const paid = meta.requests.length;
  expect((await run())[1].testSuccess).toBe(1);
  expect(meta.requests.slice(paid).map(stageOf)).toEqual(["critic"]);
  const [ours, theirs] = (await campaignStatus(dir)).usage;
  expect(theirs).toMatchObject({ role: "meta", calls: paid, cost: null });
  expect(ours).toMatchObject({ role: "policy", calls: policy.requests.length });
  expect(ours.cost).toBeCloseTo((ours.promptTokens + 2 * ours.completionTokens) / 1e6, 10);
});

test("the policy can be its own meta-agent", async () => {
  const script = (body) => (body.response_format ? metaAgent({})(body) : multiplier(body));
  const { run, meta } = await world({}, { script, evolve: { agent: "policy" } });
  expect((await run())[1].harnessNote).toMatch(/^shipped memory\/digits/);
  expect(meta.headers).toEqual([]);
});

test("an edit that keeps missing is refused, and evolution ends when its patience does", async () => {
  const { run, log, dir, asked } = await world(
    { evolver: () => IDLE },
    { cycles: 9, measure: { every: 9 }, evolve: { tasks: 1, lookups: 0 } },
  );
  expect((await run()).map(({ testSuccess }) => testSuccess)).toEqual([0, null, null, 0]);
  expect((await log()).map(({ stage }) => stage)).toEqual(["screen", "screen", "critic"]);
  expect(asked("planner")[1]).toContain("rejected: it gained nothing");
  expect((await campaignStatus(dir)).state).toBe("finished");
});
