/**
 * The buffer beside rllm-model-gateway's SQLite store, on the same 10-turn trajectories.
 * Usage: npx tsx bench/buffer/peer.ts. It installs the peer into a temporary venv of $PYTHON or python3.
 */
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { Folder } from "../../buffer/folder.ts";
import type { Trajectory } from "../../core/types.ts";
import { renderTable } from "../../pipeline/cli/table.ts";
import { episodeOf } from "../../tests/buffer/samples.ts";
import { bytesIn, medianMs, millisecondsOf } from "./measure.ts";

interface Figures {
  seconds: number;
  queryMs: number;
  rows: unknown[][];
  bytes: number;
}

const MEAN_REWARDS =
  "SELECT task_id, harness_version, avg(reward) FROM trajectories GROUP BY 1, 2 ORDER BY 1, 2";
const scratch = mkdtempSync(join(tmpdir(), "coevo-bench-"));
const python = join(scratch, "venv", "bin", "python");

function* batches(count: number, writers: number): Generator<Trajectory[]> {
  for (let start = 0; start < count; start += writers) {
    yield Array.from({ length: writers }, (_, offset) => {
      const [n, cycle] = [start + offset, Math.floor((4 * start) / count)];
      return episodeOf(`episode-${n}`, 10, { taskId: `task-${n % 50}`, cycle, harnessVersion: `h${cycle}` });
    });
  }
}

function tracesOf({ id, taskId, harnessVersion, modelVersion, reward, turns }: Trajectory): object[] {
  return turns.map((turn, index) => ({
    trace_id: `${id}/${index + 1 < turns.length ? index : "last"}`,
    session_id: id,
    model: modelVersion,
    messages: turn.messages,
    prompt_token_ids: Array.from(turn.promptIds ?? []),
    response_message: { role: "assistant", content: turn.text },
    completion_token_ids: Array.from(turn.completionIds ?? []),
    logprobs: Array.from(turn.logprobs ?? []),
    metadata: { task_id: taskId, harness_version: harnessVersion, reward },
  }));
}

async function theirs(count: number, writers: number): Promise<Figures> {
  const dir = join(scratch, `rllm-${writers}`);
  mkdirSync(dir);
  const child = spawn(python, [join(import.meta.dirname, "rllm_store.py"), join(dir, "traces.db")], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  function* lines(): Generator<string> {
    for (const batch of batches(count, writers)) yield `${JSON.stringify(batch.map(tracesOf))}\n`;
  }
  const [figures] = await Promise.all([json(child.stdout), pipeline(lines, child.stdin)]);
  return { ...(figures as Figures), bytes: bytesIn(dir) };
}

async function ours(count: number, writers: number): Promise<Figures & { bytesAtOnce: number }> {
  const dir = join(scratch, `coevo-${writers}`);
  // Made beforehand, so that no compaction runs while the clock is stopped.
  const all = [...batches(count, writers)];
  const writer = await ReplayBuffer.open(dir, { create: true });
  const ms = await millisecondsOf(async () => {
    for (const batch of all) await Promise.all(batch.map((trajectory) => writer.append([trajectory])));
    await writer.close();
  });
  const bytesAtOnce = bytesIn(dir);
  await (await Folder.open(dir, false)).sweep(0);
  const reader = await ReplayBuffer.open(dir);
  const queryMs = await medianMs(() => reader.query(MEAN_REWARDS));
  const rows = (await reader.query(MEAN_REWARDS)).map((row) => Object.values(row));
  await reader.close();
  return { seconds: ms / 1000, queryMs, rows, bytes: bytesIn(dir), bytesAtOnce };
}

try {
  execFileSync(process.env.PYTHON ?? "python3", ["-m", "venv", join(scratch, "venv")]);
  execFileSync(python, ["-m", "pip", "install", "--quiet", "rllm-model-gateway==0.1.0"], { stdio: "pipe" });
  const table: Record<string, unknown>[] = [];
  for (const [count, writers] of [
    [6400, 32],
    [1000, 1],
  ]) {
    const [peer, coevo] = [await theirs(count, writers), await ours(count, writers)];
    assert.deepEqual(coevo.rows, peer.rows);
    const row = (measure: string, a: number, b: number, advantage = b / a): void => {
      table.push({
        trajectories: count,
        writers,
        measure,
        coevo: a,
        rllm: b,
        advantage: `${advantage.toFixed(1)}x`,
      });
    };
    const kB = (bytes: number): number => Math.round(bytes / count / 100) / 10;
    const rate = ({ seconds }: Figures): number => Math.round(count / seconds);
    row("durable trajectories a second", rate(coevo), rate(peer), peer.seconds / coevo.seconds);
    row("kB a trajectory", kB(coevo.bytes), kB(peer.bytes));
    row("the same before replaced segments expire", kB(coevo.bytesAtOnce), kB(peer.bytes));
    row("ms for mean reward by task and version", coevo.queryMs, peer.queryMs);
  }
  console.log(renderTable(table));
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
