/**
 * Append cost, memory and the time to build the window's groups, as one buffer grows.
 * Usage: npx tsx bench/buffer/scale.ts [TRAJECTORIES=1000000] [TURNS=1]
 */
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DuckDBConnection } from "@duckdb/node-api";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { literal } from "../../buffer/views.ts";
import { hashOf } from "../../core/random.ts";
import { advantagesView, DEFAULT_ADVANTAGES } from "../../grpo/advantages.ts";
import { renderTable } from "../../pipeline/cli/table.ts";
import { episodeOf } from "../../tests/buffer/samples.ts";
import { medianMs, millisecondsOf } from "./measure.ts";

const [total = 1_000_000, turns = 1] = process.argv.slice(2).map(Number);
const [BATCH, PER_CYCLE, TASKS] = [250, 10_000, 2_000];
const scratch = mkdtempSync(join(tmpdir(), "coevo-bench-"));
const single = join(scratch, "single.parquet");

/** Reads every advantage, and hands JavaScript one row. */
const digest = (rows: string): string =>
  `SELECT count(DISTINCT trajectory_id)::INTEGER AS episodes, round(sum(abs(advantage)), 3) AS total FROM ${rows}`;
const PLAIN = `(
  SELECT id AS trajectory_id, coalesce((reward - avg(reward) OVER g) / (stddev_samp(reward) OVER g + 1e-6), 0) AS advantage
  FROM ${literal(single)}
  WHERE split = 'train' AND trainable AND reward IS NOT NULL AND tokenizer = 'vocab'
    AND cycle > (SELECT max(cycle) - 4 FROM ${literal(single)})
  WINDOW g AS (PARTITION BY task_id))`;

try {
  // A pool of episodes is reused under new ids, so that making them costs neither time nor much memory.
  const episodes = Array.from({ length: Math.ceil(4001 / turns) }, (_, n) =>
    episodeOf(`episode-${n}`, turns),
  );
  const buffer = await ReplayBuffer.open(scratch, { create: true });
  await buffer.defineView("advantages", advantagesView({ ...DEFAULT_ADVANTAGES, tokenizer: "vocab" }));
  const table: Record<string, unknown>[] = [];
  const step = total / 10;
  for (let stored = 0; stored < total; stored += step) {
    const ms = await millisecondsOf(async () => {
      for (let start = stored; start < stored + step; start += BATCH) {
        const cycle = Math.floor(start / PER_CYCLE);
        const batch = Array.from({ length: BATCH }, (_, offset) => {
          const n = start + offset;
          const id = hashOf(n).slice(0, 32);
          return {
            ...episodes[n % episodes.length],
            id,
            taskId: `task-${n % TASKS}`,
            cycle,
            harnessVersion: `h${cycle}`,
          };
        });
        await buffer.append(batch);
      }
    });
    const row: Record<string, unknown> = {
      trajectories: stored + step,
      "append µs each": Math.round((1000 * ms) / step),
    };
    if (stored === 0 || stored + step === total) {
      await buffer.writeParquet(
        "SELECT * EXCLUDE (prompt, feedback, expected, effects) FROM trajectories",
        single,
      );
      const plain = await DuckDBConnection.create();
      const viaPlain = async (): Promise<unknown> =>
        (await plain.runAndReadAll(digest(PLAIN))).getRowObjects();
      const viaBuffer = (): Promise<unknown> => buffer.query(digest("advantages"));
      assert.deepEqual(await viaBuffer(), await viaPlain());
      const [ours, theirs] = [await medianMs(viaBuffer, 15), await medianMs(viaPlain, 15)];
      Object.assign(row, { "groups ms": ours, "one file ms": theirs, ratio: ours / theirs });
      plain.closeSync();
    }
    table.push({ ...row, "peak MB": Math.round(process.resourceUsage().maxRSS / 1000) });
  }
  await buffer.close();
  console.log(renderTable(table));
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
