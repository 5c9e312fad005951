import { expect, test } from "vitest";
import { survey } from "../../harness/aegis/survey.ts";
import { harnessLog, runCampaign } from "../../index.ts";
import { program } from "../harness/own-agent.ts";
import { campaignOn, scriptedPolicy } from "../support/scripted.ts";
import { CODE, edit, world } from "./world.ts";

const COLOURS = ["red", "green"];
const rows = Object.entries({ train: 4, validation: 8, test: 2 }).flatMap(([split, count]) =>
  Array.from({ length: count }, (_, i) => [
    `${split} thing ${i} is ${COLOURS[i % 2]}`,
    COLOURS[i % 2],
    split,
  ]),
);

test("an agent that reads only system.md gains from examples, never its own, and its calls train", async () => {
  const { config, dir } = campaignOn(rows, {
    agent: program("console.log(await say())", { processors: false }),
    cycles: 1,
    collect: { tasks: 4, samples: 1 },
    evolve: { candidates: 1 },
    gate: { screenTasks: 2, alpha: 0.2 },
  });
  const policy = scriptedPolicy(({ messages: [system, task] }) =>
    system.content.includes("reply: ") ? task.content.split(" ").at(-1) : "That depends.",
  );
  const cycles = await runCampaign(config, { dir, policy });
  expect(cycles.map(({ testSuccess }) => testSuccess)).toEqual([0, 1]);
  expect(await harnessLog(dir)).toMatchObject([{ edit: "prompt-examples", shipped: true }]);
  const shown = policy.requests.filter(({ messages }) => messages[0].content.includes("train thing"));
  expect(shown.length).toBeGreaterThan(0);
  expect(
    policy.requests.filter(({ messages: [system, task] }) => system.content.includes(task.content)),
  ).toEqual([]);
  const turns = policy.trained[0].groups.flatMap(({ episodes }) =>
    episodes.flatMap((one) => one.trajectory.turns),
  );
  expect(turns.length).toBeGreaterThan(1);
  expect(turns.every(({ sampled, completionIds }) => sampled && completionIds.length > 0)).toBe(true);
});

test("a meta-agent is offered only what can act, and held to it", async () => {
  const replies = [CODE, edit("memory", { "memory/digits.md": "The checker wants plain digits." })];
  const agent = program("console.log(await say())");
  const campaign = await world(
    { evolver: () => replies.shift() },
    { agent, collect: { tasks: 6, samples: 1 }, gate: { screenTasks: 2 } },
  );
  await campaign.run();
  expect(campaign.asked("evolver")[1]).toContain("processors/digits.ts, which is not open to edits");
  const told = campaign.meta.requests.map(({ messages }) => messages[0].content).join();
  expect(told).not.toMatch(/agents\/NAME|NAME\.ts|break-loops|constrain-answer/);
  // This agent does not read its memory.
  expect(await campaign.log()).toMatchObject([
    { shipped: false, reason: expect.stringContaining("never fired") },
  ]);
});

test("the digest starts few sessions that hold something, and closes them", async () => {
  const tasks = Array.from({ length: 200 }, (_, i) => ({ id: `t${i}`, prompt: "Title" }));
  const tools = [{ name: "shell" }];
  let [started, closed] = [0, 0];
  const start = () => ({ prompt: `Game ${started++}`, tools, close: () => void closed++ });
  const found = await survey(
    { environment: { tasks, start } },
    tasks.map(({ id }) => id),
  );
  expect([started, closed, found.ownPrompts, found.tools.get("t199")]).toEqual([3, 3, true, tools]);
});
