import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { InputError } from "../../core/errors.ts";
import { loadConfig } from "../../pipeline/config.ts";
import { evaluate } from "../../pipeline/evaluate.ts";
import { EnvironmentDown } from "../../tasks/environment.ts";
import { ROOT, scratch, write } from "../buffer/setup.ts";
import { scriptedPolicy } from "../support/scripted.ts";
import { isAlive, load } from "./support.ts";

const PROGRAM = join(import.meta.dirname, "environment.mjs");
const open = (words = [], settings = {}) =>
  load({ command: [process.execPath, PROGRAM, ...words], ...settings });
const sessions = (environment, count) =>
  Promise.all(Array.from({ length: count }, () => environment.start(environment.tasks[0])));

test("the template's tasks are solved through the agent loop", async () => {
  const config = await loadConfig(join(ROOT, "templates/command/coevo.yaml"));
  const agent = (tell) =>
    scriptedPolicy(({ messages }) => {
      const { content } = messages.at(-1);
      return content.startsWith("Where") ? `track(${/\d+/.exec(content)})` : tell(content);
    });
  expect((await evaluate(config, { policy: agent((city) => city) })).reward).toBe(1);
  expect((await evaluate(config, { policy: agent(() => "Atlantis") })).reward).toBe(0);
});

test("500 episodes share two processes amid stray prints, and leave nothing behind", async () => {
  const environment = await open([], { processes: 2 });
  expect(environment.tasks[0]).toMatchObject({ id: "1", split: "validation" });
  const all = await sessions(environment, 500);
  const results = await Promise.all(all.map((session, i) => session.call("add", { n: i % 11 })));
  expect(results.map(({ text, done }) => [text, done])).toEqual(
    all.map((_, i) => [`${i % 11}`, i % 11 === 10]),
  );
  expect(await all[3].verify(null)).toMatchObject({ reward: 3, success: false });
  expect(await all[10].verify(null)).toMatchObject({ reward: 10, success: true });
  const pids = new Set(await Promise.all(all.map(async (session) => (await session.call("pid", {})).text)));
  expect(pids.size).toBe(2);
  for (const session of all.slice(1)) session.close();
  expect((await all[0].call("open", {})).text).toBe("1");
  await environment.close();
  expect([...pids].filter(isAlive)).toEqual([]);
});

test.each([
  ["crash", /ended with code 7 in "call"/, 300],
  ["hang", /gave no reply for 5 s/, 5],
])("a %s fails its own episode, and the others go on where they were", async (name, message, timeout) => {
  const [culprit, waiting, idle] = await sessions(await open([], { timeout }), 3);
  await Promise.all([waiting.call("add", { n: 2 }), idle.call("add", { n: 5 })]);
  const [failed, queued] = await Promise.allSettled([culprit.call(name, {}), waiting.call("add", { n: 1 })]);
  expect(failed.reason.message).toMatch(message);
  expect(queued.value.text).toBe("3");
  expect((await idle.verify(null)).reward).toBe(5);
});

test("an episode that plays differently after a restart has no reward", async () => {
  const [culprit, other] = await sessions(await open(), 2);
  await other.call("pid", {});
  await expect(culprit.call("crash", {})).rejects.toThrow();
  await expect(other.verify(null)).rejects.toThrow(/played it differently/);
});

test.each([
  ["dies-again", /no licence file/],
  ["unseeded", /lists other tasks/],
])("a program that %s after a crash stops the run", async (fault, message) => {
  const [culprit, other] = await sessions(await open([fault, join(scratch(), "marker")]), 2);
  await expect(culprit.call("crash", {})).rejects.toThrow();
  const error = await other.verify(null).catch((error) => error);
  expect(error).toBeInstanceOf(EnvironmentDown);
  expect(error.message).toMatch(message);
});

test("the agent's mistakes are results, and the program's are errors", async () => {
  const [session] = await sessions(await open(), 1);
  expect(await session.call("nothing", {})).toMatchObject({ error: true });
  expect(await session.call("add", "3")).toMatchObject({ error: true });
  expect((await session.call("flood", {})).text).toBe(`${"é".repeat(1e5)}\n[200000 characters left out]`);
  await expect(session.call("throw", {})).rejects.toThrow(/failed in "call": the database is locked/);
  await expect(session.verify("forget")).rejects.toThrow(/bad result.reward/);
});

test.each([
  [[process.execPath, PROGRAM, "dies"], /no licence file/],
  [[process.execPath, PROGRAM, "bad-split"], /result.tasks.0.split: give train, validation or test/],
  [["no-such-program"], /could not start.*ENOENT/],
])("%j is refused with the cause", async (command, message) => {
  const error = await load({ command }).catch((error) => error);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
});

test("a task's version follows the script's text, and not its place or other arguments", async () => {
  const text = readFileSync(PROGRAM, "utf8");
  const versionOf = async (...words) =>
    (await load({ command: [process.execPath, ...words] })).tasks[0].version;
  const version = await versionOf(PROGRAM);
  expect(await versionOf(write(scratch(), "moved.mjs", text), "--size=9")).toBe(version);
  expect(await versionOf(write(scratch(), "edited.mjs", `${text}// edited`))).not.toBe(version);
});

test("the program gets only the variables that are named, and their keys are blanked", async () => {
  vi.stubEnv("MODEL_KEY", "the-model's-secret");
  vi.stubEnv("SHOP_TOKEN", "the-shop's-secret");
  vi.stubEnv("SHOP_REGION", "north-by-north-west");
  onTestFinished(() => void vi.unstubAllEnvs());
  const [session] = await sessions(await open([], { env: ["SHOP_TOKEN", "SHOP_REGION"] }), 1);
  const { MODEL_KEY, SHOP_TOKEN, SHOP_REGION } = JSON.parse((await session.call("env", {})).text);
  expect([MODEL_KEY, SHOP_TOKEN, SHOP_REGION]).toEqual([undefined, "[redacted]", "north-by-north-west"]);
  await expect(open([], { env: ["NEVER_SET"] })).rejects.toThrow(/tasks.env: .*NEVER_SET is not set/);
});

test("a changed program is noticed, also where it is named without ./", async () => {
  const dir = scratch();
  async function versionOf(comment) {
    const path = write(dir, "env.mjs", `${readFileSync(PROGRAM, "utf8")}// ${comment}`);
    return (await load({ command: ["node", relative(".", path)] })).tasks[0].version;
  }
  expect(await versionOf("one")).not.toBe(await versionOf("two"));
});
