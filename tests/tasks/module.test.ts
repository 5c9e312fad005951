import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { checkEnvironment } from "../../tasks/check.ts";
import { scratch } from "../buffer/setup.ts";
import { load, start } from "./load.ts";

const FILES = {
  "env.ts": `import { defineEnvironment, final, tool, z } from "coevo";
import { step } from "./lib/step.js";
export default defineEnvironment({
  tasks: async () => [{ id: 1, prompt: "Count to 4", goal: 4, seen: [] as number[] }],
  start(task, context) {
    let count = 0;
    return {
      tools: [
        tool("add", "count on", z.object({ times: z.int().default(1) }), async ({ times }) => {
          task.seen.push((count += times * step));
          return task.seen.join();
        }),
        tool("folder", "", z.object({}), () => context.folder),
        final(tool("hang", "", z.object({}), () => new Promise(() => {}))),
      ],
      verify: () => count === task.goal,
    };
  },
});`,
  "lib/step.ts": `export { step } from "./value";`,
  "lib/value.ts": "export const step: number = 2;",
};

test("a module outside the package loads, and each episode has its own state and folder", async () => {
  const environment = await load({ module: "env.ts", timeout: 0.05 }, FILES);
  expect(await checkEnvironment(environment)).toEqual({
    taskId: "1",
    tools: ["add", "folder", "hang"],
    reward: 0,
  });
  const [one, two] = [await start(environment), await start(environment)];
  expect(one.tools[0].parameters.required).toBeUndefined();
  expect(await one.call("add", { times: 2 })).toEqual({ text: "4" });
  expect(await two.call("add", {})).toEqual({ text: "2" });
  expect(await two.call("add", { times: "x" })).toMatchObject({ error: true });
  expect([await one.verify(null), await two.verify(null)]).toEqual([
    { reward: 1, success: true },
    { reward: 0, success: false },
  ]);
  await expect(one.call("hang", {})).rejects.toThrow("hang ran for more than 0.05 s.");
  const folders = [(await one.call("folder", {})).text, (await two.call("folder", {})).text];
  await one.close();
  expect(folders.map((folder) => existsSync(folder))).toEqual([false, true]);
});

test("its version follows the files that it imports, and not its folder", async () => {
  const version = async (files) => (await load({ module: "env.ts" }, files)).tasks[0].version;
  const first = await version(FILES);
  expect(await version(FILES)).toBe(first);
  expect(await version({ ...FILES, "lib/value.ts": "export const step = 1;" })).not.toBe(first);
});

test("in one process, edited code runs under its new version or is refused", async () => {
  const dir = scratch();
  const code = (reward) => `export default () => ${reward};`;
  const files = (reward) => ({
    "t.csv": "prompt\nq",
    "a.ts": `export { default } from "./b.ts";`,
    "b.ts": code(reward),
    "c.mjs": code(reward),
  });
  const rewardOf = async (module, reward) =>
    (await checkEnvironment(await load({ file: "t.csv", verifier: { module } }, files(reward), dir))).reward;
  expect([await rewardOf("a.ts", 0.25), await rewardOf("a.ts", 0.5), await rewardOf("c.mjs", 0.25)]).toEqual([
    0.25, 0.5, 0.25,
  ]);
  await expect(rewardOf("c.mjs", 0.5)).rejects.toThrow(/c.mjs: it has changed/);
});

test("a file's tasks, a module's tools and a named verifier go together", async () => {
  const files = {
    "t.csv": "Prompt,Answer,Hint\nq,7,seven",
    "env.mjs": `import { tool, z } from "coevo";
      export default { start: (task) => ({ tools: [tool("hint", "", z.object({}), () => task.Hint)] }) };`,
  };
  const session = await start(await load({ file: "t.csv", module: "env.mjs", verifier: "numeric" }, files));
  expect(await session.call("hint", {})).toEqual({ text: "seven" });
  expect((await session.verify("So 7.")).reward).toBe(1);
  await expect(checkEnvironment(await load({ file: "t.csv", module: "env.mjs" }, files))).rejects.toThrow(
    /returns verify, or/,
  );
});

test.each([
  ["export default 3", /env.ts: its default export must be defineEnvironment/],
  ["export const environment = { start() {} }", /env.ts: .*default export/],
  ["export default {", /env.ts: cannot be loaded: .*env.ts:1/s],
  ["export default { start() {} }", /env.ts: it has no tasks/],
  ["export default { start() {}, tasks: [{ question: 'a' }] }", /env.ts: tasks\[0\].prompt/],
  [
    "export default { start() {}, tasks: [{ prompt: 'a', check() {} }] }",
    /tasks\[0\]: a task holds only plain data/,
  ],
  [
    "export default { start() {}, tasks: [{ prompt: 'a', id: 1 }, { prompt: 'b', id: '1' }] }",
    /tasks\[1\]: another task has the same id "1"/,
  ],
])("a wrong module is refused with the cause (%#)", async (code, message) => {
  await expect(load({ module: "env.ts" }, { "env.ts": code })).rejects.toThrow(message);
});
