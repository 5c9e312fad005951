import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { tableFromIPC } from "apache-arrow";
import fc from "fast-check";
import { expect, test } from "vitest";
import { CARRIES_LOSS, carriesLoss } from "../../buffer/codec.ts";
import { importTrajectories } from "../../buffer/import/import.ts";
import { exportGroups } from "../../grpo/export/export.ts";
import { FORMATS } from "../../grpo/export/formats.ts";
import { rowsOf } from "../../grpo/rows.ts";
import { exportBatch } from "../../pipeline/export.ts";
import { trajectoryOf, turnOf } from "../buffer/samples.ts";
import { coevo, column, openBuffer, scratch, write } from "../buffer/setup.ts";

const turn = (prompt, completion, fields = {}) =>
  turnOf({
    promptIds: Int32Array.from(prompt),
    completionIds: Int32Array.from(completion),
    logprobs: Float32Array.from(completion, (id) => -id / 8),
    ...fields,
  });

/** Two turns that merge, and one whose history was rewritten. */
const TURNS = [turn([1, 2], [3, 4]), turn([1, 2, 3, 4, 5], [6]), turn([1, 9], [7])];
const pair = (taskId, fields = {}) =>
  [0, 1].map((reward) => trajectoryOf(`${taskId}-${reward}`, { taskId, reward, ...fields }));
const lines = (path) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

async function bufferOf(trajectories) {
  const buffer = await openBuffer();
  await buffer.append(trajectories);
  const root = scratch();
  const run = async (format, name, options = {}) => {
    const out = join(root, name);
    return { out, manifest: await exportBatch(buffer.dir, { format, out, ...options }) };
  };
  return { buffer, root, run };
}

test("rows merge only on an exact prefix, and carry loss on each sampled token once", () => {
  const ids = fc.array(fc.integer({ min: 1, max: 2 }), { minLength: 1, maxLength: 3 });
  const steps = fc.array(
    fc.record({ fresh: ids, completion: ids, rewrites: fc.boolean(), sampled: fc.boolean() }),
    { maxLength: 5 },
  );
  const property = fc.property(steps, (list) => {
    let history = [];
    const turns = list.map(({ fresh, completion, rewrites, sampled }) => {
      const prompt = [...(rewrites ? [] : history), ...fresh];
      history = [...prompt, ...completion];
      return turn(prompt, completion, { sampled });
    });
    const trained = rowsOf({ trajectory: { turns } }, {}).flatMap(({ ids, mask, logprobs }) =>
      [...mask.keys()].filter((at) => mask[at]).map((at) => [ids.slice(0, at + 1).join(), logprobs[at]]),
    );
    const sampled = turns
      .filter((one) => one.sampled)
      .flatMap(({ promptIds, completionIds, logprobs }) =>
        [...completionIds.keys()].map((i) => [
          [...promptIds, ...completionIds.slice(0, i + 1)].join(),
          logprobs[i],
        ]),
      );
    expect(trained).toEqual(sampled);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("Arrow, Parquet and JSONL hold the same native rows", async () => {
  const { buffer, run } = await bufferOf(pair("t", { turns: TURNS }));
  const rows = lines((await run("jsonl", "a.jsonl")).out);
  expect(rows).toHaveLength(4);
  expect(rows[2]).toEqual({
    input_ids: [1, 2, 3, 4, 5, 6],
    loss_mask: [0, 0, 1, 1, 0, 1],
    logprobs: [0, 0, -3 / 8, -4 / 8, 0, -6 / 8],
    temperature: 1,
    constrained_positions: [],
    allowed_ids: [],
    reward: 1,
    advantage: expect.closeTo(Math.SQRT1_2, 5),
    group_id: "t",
    task_id: "t",
    trajectory_id: "t-1",
    harness_version: "h0",
    model_version: "m0",
  });
  const table = tableFromIPC(readFileSync((await run("arrow", "a.arrow")).out));
  expect(JSON.parse(JSON.stringify(table.toArray()))).toEqual(rows);
  expect(
    await buffer.query("FROM read_parquet($path)", {
      path: (await run("parquet", "a.parquet")).out.replace("[", "[[]"),
    }),
  ).toMatchObject(rows);
});

test("TRL's, Tinker's and verl's layouts", async () => {
  const { buffer, run } = await bufferOf(pair("t", { turns: [TURNS[0], TURNS[1], turn([1, 9, 9], [7])] }));
  expect(lines((await run("trl", "trl.jsonl")).out)[2]).toMatchObject({
    prompt_ids: [1, 2],
    completion_ids: [3, 4, 5, 6],
    env_mask: [1, 1, 0, 1],
    logprobs: [-3 / 8, -4 / 8, 0, -6 / 8],
  });
  const datum = lines((await run("tinker", "tinker.jsonl")).out)[2];
  expect(datum).toMatchObject({
    model_input: [1, 2, 3, 4, 5],
    target_tokens: [2, 3, 4, 5, 6],
    logprobs: [0, -3 / 8, -4 / 8, 0, -6 / 8],
  });
  expect(datum.advantages.map(Math.sign)).toEqual([0, 1, 1, 0, 1]);
  const rows = await buffer.query("FROM read_parquet($path)", {
    path: (await run("verl", "v.parquet")).out.replace("[", "[[]"),
  });
  expect(rows.slice(2)).toMatchObject([
    {
      prompts: [0, 1, 2],
      responses: [3, 4, 5, 6],
      response_mask: [1, 1, 0, 1],
      position_ids: [0, 0, 1, 2, 3, 4, 5],
      rm_scores: [0, 0, 0, 1],
      uid: "t",
    },
    {
      input_ids: [1, 9, 9, 7, 0, 0, 0],
      attention_mask: [1, 1, 1, 1, 0, 0, 0],
      rm_scores: [1, 0, 0, 0],
      rollout_log_probs: [-7 / 8, 0, 0, 0],
    },
  ]);
});

test("what cannot train is left out and counted, and shifts no group's mean", async () => {
  const constraint = { choices: ["a", "b"], prefixes: [] };
  const extra = (id, fields) => trajectoryOf(id, { taskId: "t", reward: 1, ...fields });
  const { run } = await bufferOf([
    ...pair("t", { turns: [TURNS[0], turn([8], [8], { constraint })] }),
    ...pair("v", { split: "validation" }),
    ...pair("same", { reward: 1 }),
    extra("unscored", { reward: null }),
    extra("foreign", { tokenizer: "other", origin: "import" }),
    extra("hosted", { turns: [turnOf({ logprobs: null })] }),
    extra("hot", { turns: [turnOf({ temperature: 2 })] }),
    extra("promptless", { turns: [turnOf({ temperature: 2 }), turnOf({ promptIds: null })] }),
  ]);
  const { out, manifest } = await run("trl", "a.jsonl");
  expect(lines(out).map(({ advantage }) => advantage)).toEqual([
    expect.closeTo(-Math.SQRT1_2),
    expect.closeTo(Math.SQRT1_2),
  ]);
  expect(manifest).toMatchObject({ tokenizer: "vocab", temperature: 1, turnsLeftOut: 2 });
  expect(manifest.leftOut).toEqual({
    "validation or test split": 2,
    "equal rewards in the group": 2,
    "no reward": 1,
    "another or an unknown tokenizer": 1,
    "no sampled token ids and log-probs": 1,
    "a constraint or temperature that the format cannot reproduce": 2,
  });
  expect((await run("trl", "b.jsonl", { keepEqual: true })).manifest.counts.groups).toBe(2);
  await expect(run("trl", "c.jsonl", { where: "true) OR (true" })).rejects.toThrow(/syntax error/);
  await expect(run("messages", "d.jsonl", { where: "split = 'validation'" })).rejects.toThrow(
    /nothing to export.*2: validation or test split/s,
  );
});

test("SQL and TypeScript agree on which turns carry loss", async () => {
  const ids = fc.constantFrom(null, new Int32Array(), Int32Array.of(1));
  const fields = { sampled: fc.boolean(), temperature: fc.constantFrom(null, 0, 1), scored: fc.boolean() };
  const turns = fc
    .sample(fc.record({ ...fields, promptIds: ids, completionIds: ids }), { seed: 1, numRuns: 300 })
    .map(({ scored, ...own }) =>
      turnOf({ ...own, logprobs: scored ? new Float32Array(own.completionIds?.length ?? 1) : null }),
    );
  const { buffer } = await bufferOf([trajectoryOf("a", { turns })]);
  const sql = `SELECT unnest([(${CARRIES_LOSS}) IS TRUE FOR s IN steps]) FROM _episodes`;
  expect(await column(buffer, sql)).toEqual(turns.map(carriesLoss));
  expect(turns.some(carriesLoss)).toBe(true);
});

test("episodes that are too many to sort at once come in the same order, whole", async () => {
  const { buffer } = await bufferOf(
    Array.from({ length: 30 }, (_, i) => pair(`t${(7 * i) % 30}`, { turns: TURNS })).flat(),
  );
  const read = async (sortBytes) => {
    const seen = [];
    const sql = "SELECT id AS trajectory_id, task_id FROM trajectories";
    for await (const [trajectory, { task_id }] of buffer.scan(sql, {
      orderBy: "task_id",
      text: true,
      sortBytes,
    }))
      seen.push([task_id, trajectory]);
    return seen;
  };
  const whole = await read(1e9);
  expect(whole).toHaveLength(60);
  expect(await read(1)).toEqual(whole);
});

test("Parquet's row groups are as small as their rows are long, so that memory does not grow with them", async () => {
  const turns = [turn(new Int32Array(100_000), [1])];
  const { buffer, run } = await bufferOf(["a", "b", "c", "d", "e"].flatMap((task) => pair(task, { turns })));
  const groups = await buffer.query(
    "SELECT DISTINCT row_group_id, row_group_num_rows AS size FROM parquet_metadata($path) ORDER BY ALL",
    { path: (await run("parquet", "a.parquet")).out.replace("[", "[[]") },
  );
  expect(groups.map(({ size }) => size)).toEqual([8, 2]);
});

test("two tokenizers are never mixed", async () => {
  const { run } = await bufferOf([
    ...pair("a", { origin: "import" }),
    ...pair("b", { origin: "import", tokenizer: "other" }),
  ]);
  await expect(run("jsonl", "a.jsonl")).rejects.toThrow(/tokenizers other, vocab.*--tokenizer/);
  expect(
    lines((await run("jsonl", "a.jsonl", { tokenizer: "other" })).out).map(({ task_id }) => task_id),
  ).toEqual(["b", "b"]);
});

test("selection by window, cycle, version, condition and age", async () => {
  const cycles = [1, 2, 3, 4, 5];
  const { buffer, run } = await bufferOf(
    cycles.flatMap((cycle) => pair(`${cycle}`, { cycle, harnessVersion: `h'${cycle % 2}` })),
  );
  await buffer.record(
    "updates",
    cycles.map((cycle) => ({ cycle, modelVersion: `m${cycle}`, served: cycle !== 4 })),
  );
  await buffer.record("cycles", [{ cycle: 4 }]);
  await buffer.append([trajectoryOf("late", { split: "test", cycle: 9 })]);
  const tasks = async (options) =>
    [...new Set(lines((await run("jsonl", "a.jsonl", options)).out).map(({ task_id }) => task_id))].join("");
  expect(await tasks({})).toBe("2345");
  expect(await tasks({ window: null, harnessVersion: "h'1" })).toBe("135");
  expect(await tasks({ cycles: [1, 2] })).toBe("12");
  expect(await tasks({ where: "task_id > '3' -- the latest" })).toBe("45");
  expect([await tasks({ maxAge: 0 }), await tasks({ maxAge: 1 })]).toEqual(["45", "345"]);
  await buffer.record("cycles", [{ cycle: 5 }]);
  expect(await tasks({ maxAge: 1 })).toBe("45");
});

test.each(Object.keys(FORMATS))(
  "%s: the same episodes give the same bytes, in shards that keep groups whole",
  async (format) => {
    const trajectories = ["a", "b", "c"].flatMap((task) => pair(task));
    const [one, other] = [await bufferOf(trajectories), await bufferOf(trajectories.toReversed())];
    const { out, manifest } = await one.run(format, "out", { shardTokens: 24 });
    expect((await other.run(format, "out", { shardTokens: 24 })).manifest).toEqual(manifest);
    expect(readdirSync(out).filter((name) => name.startsWith("part-"))).toHaveLength(2);
    for (const { name, sha256 } of manifest.files) {
      expect(
        createHash("sha256")
          .update(readFileSync(join(out, name)))
          .digest("hex"),
      ).toBe(sha256);
    }
    if (format === "jsonl")
      expect(lines(join(out, "part-00001.jsonl")).map(({ group_id }) => group_id)).toEqual(["c", "c"]);
  },
);

test("a failed export leaves the last one as it was, and no export replaces other files", async () => {
  const constraint = { choices: ["a"], prefixes: [] };
  const { buffer, root, run } = await bufferOf([
    ...pair("a"),
    ...pair("b", { turns: [turnOf({ constraint })] }),
  ]);
  const { out } = await run("arrow", "out");
  const before = readFileSync(join(out, "part-00000.arrow"));
  const failing = async () => () => {
    throw new Error("midway");
  };
  const options = { format: "arrow", out, window: 4, groupBy: "task", scale: "std" };
  await expect(exportGroups(buffer, options, failing)).rejects.toThrow("midway");
  expect([readdirSync(root), readFileSync(join(out, "part-00000.arrow"))]).toEqual([["out"], before]);
  const notes = write(out, "notes.txt", "mine");
  await expect(run("arrow", "out")).rejects.toThrow(/is not an export/);
  expect(existsSync(notes)).toBe(true);
});

test("chats without token ids export as messages and ATIF, and both import again", async () => {
  const call = { id: "c1", name: "add", arguments: '{"a":3}' };
  const bare = { promptIds: null, completionIds: null, logprobs: null };
  const first = turnOf({
    ...bare,
    text: "",
    calls: [call],
    toolCalls: [{ ...call, result: "7", error: false }],
  });
  const said = [
    { role: "assistant", content: "", toolCalls: [call] },
    { role: "tool", content: "7", toolCallId: "c1" },
  ];
  const { buffer, root } = await bufferOf(
    pair("t", {
      tokenizer: null,
      turns: [first, turnOf({ ...bare, messages: [...first.messages, ...said] })],
    }),
  );
  for (const format of ["messages", "atif"]) {
    const out = join(root, format);
    expect((await coevo(["export", "--dir", buffer.dir, "--format", format, "--out", out])).stdout).toMatch(
      /^Exported 2 episodes in 1 groups/,
    );
    const copy = await openBuffer();
    await importTrajectories(copy, [join(out, format === "atif" ? "part-00000" : "part-00000.jsonl")]);
    expect(await column(copy, "SELECT name || arguments || result FROM tool_calls")).toEqual([
      'add{"a":3}7',
      'add{"a":3}7',
    ]);
  }
  expect(lines(join(root, "messages/part-00000.jsonl"))[1]).toMatchObject({
    task_id: "t",
    reward: 1,
    advantage: expect.closeTo(Math.SQRT1_2),
  });
});
