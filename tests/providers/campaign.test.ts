import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { campaignStatus } from "../../index.ts";
import { edit, multiplier, world } from "../aegis/world.ts";
import { KEY, send, serve } from "./server.ts";

test("a bad key, a wrong model, and training without token ids each fail before the first rollout", async () => {
  const { run, policy, dir } = await world();
  await expect(run("evolve.agent.apiKeyEnv=HOME")).rejects.toThrow(/^evolve.agent: .*401/);
  await expect(run("policy.model=tinny")).rejects.toThrow(/^policy: .*tinny does not exist/);
  await expect(run("mode=co-evolve")).rejects.toThrow(/tiny gives no token ids.*harness-only/);
  const pasted = await run(`policy.apiKeyEnv=${KEY}`).catch(String);
  expect(pasted).toMatch(/policy.apiKeyEnv: give the name of an environment variable/);
  expect(pasted).not.toContain(KEY);
  expect(policy.requests).toEqual([]);
  expect(existsSync(dir)).toBe(false);
});

test("an outage stops the run and is no reward of 0; an overflow and a refusal are statuses", async () => {
  let isDown = true;
  const script = (body) => {
    const [, number] = /Multiply (\d+)/.exec(body.messages[1].content);
    if (number === "141") return send(400, { error: { code: "context_length_exceeded", message: "long" } });
    if (number === "142") return send(400, { error: { message: "against policy" } });
    return number === "144" && isDown ? send(503, {}) : multiplier(body);
  };
  const { run, query, policy } = await world({}, { script, cycles: 0 });
  const episodes = () => query("SELECT status, reward FROM trajectories ORDER BY task_id");
  await expect(run("policy.concurrency=1")).rejects.toThrow(/503/);
  expect(await query("FROM trajectories WHERE prompt LIKE '%144%'")).toEqual([]);
  isDown = false;
  await run();
  expect(await episodes()).toEqual([
    { status: "context_overflow", reward: 0 },
    { status: "error", reward: null },
    { status: "completed", reward: 0 },
    { status: "completed", reward: 0 },
  ]);
  expect(policy.requests.filter(({ messages }) => messages[1].content.includes("143"))).toHaveLength(1);
});

test("stored turns with native calls and a sub-agent on its own model replay exactly, and are billed by role", async () => {
  const helper = await serve(() => "the helper's note", "anthropic");
  const script = (body) =>
    body.messages.length === 2
      ? { calls: [["helper", { task: "Think." }]] }
      : multiplier({ messages: body.messages.slice(0, 2) });
  const digits = edit("processor", { "processors/repair-answer.yaml": "keep: last-number" });
  const { run, log, dir, query } = await world(
    { evolver: () => digits },
    {
      script,
      seed: { "agents/helper.md": "---\ndescription: helps\nmodel: big\n---\nAssist." },
      models: { big: helper.endpoint },
    },
  );
  await run();
  expect(await log()).toMatchObject([
    { shipped: true, callsSpent: 0, callsSaved: expect.toSatisfy((count) => count > 30) },
  ]);
  expect(
    await query("SELECT DISTINCT model, agent, sampled FROM turns WHERE origin = 'collect' ORDER BY model"),
  ).toEqual([
    { model: "big", agent: "helper", sampled: false },
    { model: null, agent: null, sampled: true },
  ]);
  expect((await campaignStatus(dir)).usage[1]).toMatchObject({ role: "big", calls: helper.requests.length });
});
