import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Table } from "apache-arrow";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import { InputError } from "../../core/errors.ts";
import type { Trajectory } from "../../core/types.ts";
import { type AdvantageOptions, advantagesView, DEFAULT_ADVANTAGES } from "../../grpo/advantages.ts";
import { trajectoryOf, turnOf } from "./samples.ts";
import { column, openBuffer, ROOT, scratch } from "./setup.ts";

function fixture(): Promise<ReplayBuffer> {
  const dir = scratch();
  cpSync(join(ROOT, "tests/fixtures/buffer-v1"), dir, { recursive: true });
  return openBuffer(dir);
}

async function holding(...episodes: Partial<Trajectory>[]): Promise<ReplayBuffer> {
  const buffer = await openBuffer();
  await buffer.append(episodes.map((fields, i) => trajectoryOf(`${1000 + i}`, fields)));
  return buffer;
}

function advantages(buffer: ReplayBuffer, options: Partial<AdvantageOptions> = {}, what = "advantage") {
  const view = advantagesView({ ...DEFAULT_ADVANTAGES, ...options });
  return column(buffer, `SELECT ${what} FROM (${view}) ORDER BY trajectory_id`);
}

describe("advantages", () => {
  test("are the reward's distance from its group's mean, in sample standard deviations", async () => {
    const buffer = await openBuffer();
    let cycle = 0;
    const groups = fc.array(fc.array(fc.integer({ min: -8, max: 8 }), { minLength: 1 }), {
      minLength: 1,
      maxLength: 5,
    });
    await fc.assert(
      fc.asyncProperty(groups, async (rewards) => {
        cycle++;
        await buffer.append(
          rewards.flatMap((group, g) =>
            group.map((reward, i) =>
              trajectoryOf(`${cycle}-${g}-${100 + i}`, { cycle, taskId: `${g}`, reward }),
            ),
          ),
        );
        const expected = rewards.flatMap((group) => {
          const mean = group.reduce((a, b) => a + b) / group.length;
          const variance = group.reduce((sum, r) => sum + (r - mean) ** 2, 0) / Math.max(group.length - 1, 1);
          return group.map((reward) => expect.closeTo((reward - mean) / (Math.sqrt(variance) + 1e-6), 12));
        });
        expect(await advantages(buffer, { window: 1 })).toEqual(expected);
      }),
      { seed: 3, numRuns: 25 },
    );
  });

  test("count only episodes that train", async () => {
    const unusable: Partial<Trajectory>[] = [
      { split: "validation" },
      { split: "test" },
      { reward: null },
      { tokenizer: null },
      { tokenizer: "other" },
      { cycle: 0 },
      { turns: [turnOf({ sampled: false }), turnOf({ temperature: 0 }), turnOf({ logprobs: null })] },
    ];
    const buffer = await holding(
      { cycle: 1, reward: 1 },
      { cycle: 4, reward: 0, harnessVersion: "h1" },
      ...unusable.map((fields) => ({ cycle: 4, reward: 9, ...fields })),
    );
    expect(await advantages(buffer, { tokenizer: "vocab", scale: "none" })).toEqual([0.5, -0.5]);
    expect(await advantages(buffer, {}, "[group_size, group_harnesses]")).toEqual([
      [2, 2],
      [2, 2],
      [1, 1],
    ]);
    expect(await advantages(buffer, { groupBy: "task-and-harness" })).toEqual([0, 0, 0]);
    expect(await advantages(buffer, { tokenizer: "' OR ''='" })).toEqual([]);
  });

  test("are exactly 0 where rewards differ only by rounding", async () => {
    const buffer = await holding(...[0.3, 0.1 + 0.2, Math.fround(0.3)].map((reward) => ({ reward })));
    expect(await advantages(buffer)).toEqual([0, 0, 0]);
  });

  test("do not depend, in any bit, on the order in which episodes arrived", async () => {
    const episodes = Array.from({ length: 300 }, (_, i) =>
      trajectoryOf(`${i}`, { reward: Math.sin(i) * 10 ** (i % 5) }),
    );
    const [one, other] = [await openBuffer(), await openBuffer()];
    await one.append(episodes);
    for (const start of [200, 0, 100]) await other.append(episodes.slice(start, start + 100).reverse());
    expect(await advantages(other)).toEqual(await advantages(one));
  });
});

describe("views", () => {
  test("pass@k and pass^k count scored runs, over the tasks that have k of them", async () => {
    const runs = (taskId: string, rewards: (number | null)[]) =>
      rewards.map((reward) => ({ taskId, reward }));
    const buffer = await holding(...runs("a", [1, 1, 0, 0.5, null]), ...runs("b", [1, 1]));
    expect(
      await column(buffer, "SELECT [tasks, round(pass_at_k, 4), round(pass_hat_k, 4)] FROM pass_at_k"),
    ).toEqual([
      [2, 0.75, 0.75],
      [2, 0.9167, 0.5833],
      [1, 1, 0],
      [1, 1, 0],
    ]);
  });

  test("the daily views sum up a small campaign", async () => {
    const buffer = await fixture();
    const rows = async (sql: string) => (await buffer.query(sql)).map((row) => Object.values(row));
    expect(
      await rows("SELECT task_id, change FROM task_changes WHERE from_harness = 'h0' ORDER BY 1"),
    ).toEqual([
      ["add", "broken"],
      ["carry", "fixed"],
      ["divide", "fixed"],
    ]);
    expect(
      await rows("SELECT runs, mean_reward, mean_tokens FROM version_scores WHERE split = 'test'"),
    ).toEqual([
      [2, 0, 12],
      [2, 1, 12],
    ]);
    expect(await rows("FROM processors_fired WHERE split = 'train'")).toEqual([
      ["train", "h1", "retry", "afterTool", 4, 4, 0.75],
    ]);
    expect(await rows("FROM tool_errors LIMIT 1")).toEqual([
      ["test", "h0", "calculate", 2, 2, 1, "Error: unknown operator"],
    ]);
    expect(await rows("SELECT task_id, size, harnesses, has_signal FROM groups ORDER BY 1")).toEqual([
      ["add", 4, 2, true],
      ["carry", 4, 2, true],
    ]);
    expect(
      await column(buffer, "SELECT content FROM messages WHERE trajectory_id = '0-add-1' ORDER BY position"),
    ).toEqual(["What is 3 + 4?", "calculate 3 + 4", "7", "7", "Thanks."]);
  });

  test("every query in the docs returns rows", async () => {
    const buffer = await fixture();
    const page = readFileSync(join(ROOT, "docs/sql.md"), "utf8");
    const queries = [...page.matchAll(/```sql\n(.*?)```/gs)].map(([, sql]) => sql);
    expect(queries.length).toBeGreaterThanOrEqual(12);
    for (const sql of queries) expect(await buffer.query(sql), sql).not.toEqual([]);
  });

  test("a view that would break views.sql is refused, and an unchanged one commits nothing", async () => {
    const buffer = await holding({});
    await buffer.defineView("mine", "SELECT id FROM trajectories");
    await buffer.defineView("theirs", "SELECT id FROM mine");
    const script = () => readFileSync(join(buffer.dir, "buffer/views.sql"), "utf8");
    const before = script();
    await buffer.defineView("mine", "SELECT id FROM trajectories");
    for (const [name, select] of [
      ["mine", "SELECT 1"],
      ["turns", "SELECT 1"],
      ['a"b', "SELECT 1"],
      ["x", "SELECT 1; SELECT 2"],
    ]) {
      await expect(buffer.defineView(name, select)).rejects.toThrow(InputError);
    }
    expect(script()).toBe(before);
  });
});

describe("queries", () => {
  test("give plain values, and take parameters as data", async () => {
    const buffer = await holding({});
    const sql =
      "SELECT count(*) AS n, sum(cycle) AS s, 1.5 AS d, 2::HUGEINT ** 0 AS p, 9007199254740993 AS big, $text AS text, $none AS none FROM trajectories";
    expect(await buffer.query(sql, { text: "\ufeff'; --\0", none: [], unused: 1 })).toEqual([
      { n: 1, s: 0, d: 1.5, p: 1, big: 9007199254740993n, text: "\ufeff'; --\0", none: [] },
    ]);
  });

  test("cannot write", async () => {
    const buffer = await holding({});
    const copy = `COPY (SELECT 1) TO '${join(scratch(), "x.csv").replaceAll("'", "''")}'`;
    const writes = [
      copy,
      `SELECT 1; ${copy}`,
      `EXPLAIN ANALYZE ${copy}`,
      `WITH x AS (${copy}) FROM x`,
      "DROP VIEW turns",
      "SET threads = 1",
      "-- nothing",
    ];
    for (const sql of writes) await expect(buffer.query(sql), sql).rejects.toThrow("only reads");
  });

  test("stream Arrow batches that hold what `query` returns", async () => {
    const buffer = await holding(
      ...Array.from({ length: 2500 }, (_, i) => ({
        turns: [turnOf({ promptIds: i % 7 ? Int32Array.of(i, 1) : null, sampled: i % 2 === 0 })],
      })),
    );
    const tableOf = async (sql: string): Promise<Table> => {
      const batches = [];
      for await (const batch of buffer.stream(sql)) batches.push(batch);
      return new Table(batches);
    };
    const sql = `SELECT trajectory_id, prompt_ids, logprobs, sampled, temperature, messages, "constraint",
      [turn, NULL] AS gaps, MAP {'a': 1.5} AS map, DATE '2026-01-02' AS day FROM turns ORDER BY 1`;
    const table = await tableOf(sql);
    expect(table.batches.length).toBeGreaterThan(1);
    expect(JSON.parse(JSON.stringify(table.toArray()))).toEqual(await buffer.query(sql));
    const empty = await tableOf("SELECT logprobs FROM turns WHERE false");
    expect([empty.numRows, `${empty.schema.fields}`]).toEqual([0, "logprobs: List<Float32>"]);
  });
});
