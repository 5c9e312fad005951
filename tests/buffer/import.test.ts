import { readdirSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { importTrajectories } from "../../buffer/import/import.ts";
import { jsonRecords } from "../../core/json-records.ts";
import { advantagesView, DEFAULT_ADVANTAGES } from "../../grpo/advantages.ts";
import { trajectoryOf } from "./samples.ts";
import { column, openBuffer, scratch, write } from "./setup.ts";

function chat(task_id: string | number, prompt: string, fields: object = {}): object {
  const reply = {
    role: "assistant",
    content: "7",
    prompt_token_ids: [1],
    completion_token_ids: [2],
    logprobs: [-0.5],
  };
  return { task_id, reward: 1, messages: [{ role: "user", content: prompt }, reply], ...fields };
}

const linesOf = (records: object[]): string =>
  records.map((record) => `${JSON.stringify(record)}\n`).join("");
const file = (...records: object[]): string => write(scratch(), "runs.jsonl", linesOf(records));

describe("reading", () => {
  test("any objects are found with their lines, as JSON Lines or in an indented array", async () => {
    const dir = scratch();
    const objects = fc.array(fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3 })), { maxLength: 4 });
    await fc.assert(
      fc.asyncProperty(objects, fc.boolean(), async (values, array) => {
        const text = array ? JSON.stringify(values, null, 1) : linesOf(values);
        const found = [];
        for await (const record of jsonRecords(write(dir, "a.json", text))) found.push(record);
        expect(JSON.stringify(found.map(({ value }) => value))).toBe(JSON.stringify(values));
        const starts = text.split("\n").flatMap((line, i) => (/^ ?\{/.test(line) ? [i + 1] : []));
        expect(found.map(({ line }) => line)).toEqual(starts);
      }),
      { seed: 3 },
    );
  });

  test("a record may be longer than one read from the file", async () => {
    const [buffer, prompt] = [await openBuffer(), '\\"é🦆'.repeat(400_000)];
    await importTrajectories(buffer, [file(chat(0, prompt), chat(1, "short"))]);
    expect(await column(buffer, "SELECT prompt FROM trajectories ORDER BY task_id")).toEqual([
      prompt,
      "short",
    ]);
  });

  test.each([
    ['{"task_id": 1, "messages": [', "runs.jsonl:3: the record is not valid JSON"],
    ['{"task_id": "1', "runs.jsonl:3: the record is not valid JSON: a string is still open"],
    ['{"task_id": 1, "messages": [], "reward": "high"}', "runs.jsonl:3: reward: "],
    ['{"task_id": 1, "messages": [], "Reward": 1}', "runs.jsonl:3: Reward: write this field as reward"],
    ['{"messages": []}', "runs.jsonl:3: task_id: "],
    ['{"task_id": 1, "messages": [{"role": "robot"}]}', "runs.jsonl:3: messages[0].role: "],
    [
      '{"task_id": 1, "messages": [{"role": "assistant", "completion_token_ids": [1, 2], "logprobs": [0]}]}',
      "runs.jsonl:3: reply 1 has 1 log-probs for 2 token ids",
    ],
    ['{"note": 1}', "runs.jsonl:3: not a trajectory"],
    ["done", "runs.jsonl:3: expected a JSON object"],
    [`{"a": ${"[".repeat(300)}`, "runs.jsonl:3: the record is nested more than 200"],
  ])("a bad record names its place and stores nothing: %s", async (bad, message) => {
    const [buffer, dir] = [await openBuffer(), scratch()];
    write(dir, "runs.jsonl", `${linesOf([chat(0, "a")])}\n${bad}\n${linesOf([chat(2, "c")])}`);
    await expect(importTrajectories(buffer, [file(chat(9, "fine")), dir])).rejects.toThrow(message);
    expect(await buffer.read("true")).toEqual([]);
    expect(readdirSync(join(buffer.dir, "buffer/segments"))).toEqual([]);
  });

  test("other files in a folder are passed over, but a path must hold something", async () => {
    const [buffer, dir] = [await openBuffer(), scratch()];
    const others = [write(dir, "config.json", '{"model": "m"}'), write(dir, "ids.json", "[1, 2]")];
    write(dir, "notes.txt", "{");
    await expect(importTrajectories(buffer, [dir])).rejects.toThrow("no trajectories found");
    await expect(importTrajectories(buffer, [join(dir, "gone.json")])).rejects.toThrow(
      "gone.json: cannot be read",
    );
    write(dir, "deep/RUNS.JSONL", linesOf([chat(0, "a")]));
    expect(await importTrajectories(buffer, [dir])).toMatchObject({ added: 1, skipped: others });
  });
});

describe("counting", () => {
  test("the same file adds nothing, however it is saved; equal trials and a grown file's new lines count", async () => {
    const buffer = await openBuffer();
    const added = async (...paths: string[]) => (await importTrajectories(buffer, paths)).added;
    const twins = [chat(0, "a"), chat(0, "a")];
    expect(await added(file(...twins), file(...twins))).toBe(2);
    const windows = `\ufeff${linesOf(twins).replaceAll("\n", "\r\n\r\n")}`;
    expect(await added(write(scratch(), "copy.jsonl.gz", gzipSync(windows)))).toBe(0);
    expect(await added(file(...twins, chat(0, "a")))).toBe(1);
    expect(await added(file(chat(0, "a"), chat(1, "b")))).toBe(2);
    expect(await column(buffer, "SELECT runs FROM task_scores ORDER BY 1")).toEqual([1, 4]);
  });

  test("records with a trajectory_id are known in any file", async () => {
    const buffer = await openBuffer();
    const [a, b] = [chat(0, "a", { trajectory_id: "a" }), chat(0, "a", { trajectory_id: "b" })];
    expect(await importTrajectories(buffer, [file(a), file(b, a)])).toMatchObject({
      added: 2,
      alreadyStored: 1,
    });
  });

  test("imports join the current cycle, and train only with a reward and a tokenizer", async () => {
    const buffer = await openBuffer();
    await buffer.append([trajectoryOf("own", { cycle: 7, taskId: "sum", prompt: "3 + 4?" })]);
    await buffer.defineView("advantages", advantagesView({ ...DEFAULT_ADVANTAGES, tokenizer: "vocab" }));
    const unnamed = await importTrajectories(buffer, [file(chat("sum", "3 + 4?"))]);
    expect(unnamed).toMatchObject({ cycle: 7, withoutTokenizer: 1 });
    const path = file(
      ...[0, undefined].map((reward) => chat("sum", "3 + 4?", { reward, harness_version: "theirs" })),
    );
    await importTrajectories(buffer, [path], { tokenizer: "vocab" });
    expect(
      await column(buffer, "SELECT reward FROM trajectories WHERE harness_version = 'theirs' ORDER BY 1"),
    ).toEqual([0, null]);
    expect(await buffer.query("SELECT size, harnesses FROM groups")).toEqual([{ size: 2, harnesses: 2 }]);
  });
});

describe("tasks", () => {
  const PLACES =
    "SELECT regexp_replace(task_id, '@\\w+', '') || ' ' || split FROM trajectories WHERE origin = 'import' ORDER BY 1";

  test("unrelated tasks with one number stay apart, unless they are given one source", async () => {
    const tasksAfter = async (options: object) => {
      const buffer = await openBuffer();
      await importTrajectories(buffer, [file(chat(0, "a")), file(chat(0, "b"))], options);
      return column(buffer, "SELECT DISTINCT task_id FROM trajectories");
    };
    expect(await tasksAfter({})).toHaveLength(2);
    expect(await tasksAfter({ source: "mine" })).toEqual(["mine/0"]);
  });

  test("a known task keeps its split, whatever a later import says", async () => {
    const buffer = await openBuffer();
    await importTrajectories(buffer, [file(chat(0, "a"))], { split: "test" });
    await importTrajectories(buffer, [file(chat(1, "b"), chat(0, "a", { split: "train" }))], {
      split: "train",
    });
    expect(await column(buffer, PLACES)).toEqual(["messages/0 test", "messages/0 test", "messages/1 train"]);
    const torn = file(chat(5, "c"), chat(5, "c", { split: "test" }));
    await expect(importTrajectories(buffer, [torn])).rejects.toThrow(
      'runs.jsonl:2: task "5" is in test here',
    );
  });

  test("a run with the id or the prompt of a held-out task never enters train", async () => {
    const buffer = await openBuffer();
    write(buffer.dir, "tasks.json", JSON.stringify({ q1: "test", q2: "train" }));
    await buffer.append([trajectoryOf("own", { taskId: "q3", split: "validation", prompt: "secret" })]);
    const { heldOut } = await importTrajectories(buffer, [
      file(chat("q1", "a"), chat("q2", "b"), chat("x", "secret")),
    ]);
    expect(Object.values(heldOut)).toEqual(["q1", "q3"]);
    await importTrajectories(buffer, [file(chat("q1", "c"), chat("q2", "d"))], { campaignTasks: true });
    await importTrajectories(buffer, [file(chat("q1", "e"), chat("y", "secret"))], { source: "other" });
    expect(await column(buffer, PLACES)).toEqual([
      "messages/q1 test",
      "messages/q2 train",
      "messages/x validation",
      "other/q1 train",
      "other/y validation",
      "q1 test",
      "q2 train",
    ]);
    const unknown = importTrajectories(buffer, [file(chat("q9", "f"))], { campaignTasks: true });
    await expect(unknown).rejects.toThrow('runs.jsonl:1: the campaign has no task "q9"');
  });
});
