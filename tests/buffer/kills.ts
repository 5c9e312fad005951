/** Two writers, each killed again and again at a random moment, while this process reads. */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { Folder } from "../../buffer/folder.ts";
import { randomOf } from "../../core/random.ts";
import { episodeOf } from "./samples.ts";

const COUNTS = `SELECT count(*) AS rows, count(DISTINCT id) AS ids, coalesce(sum(turn_count), 0) AS expected,
  (SELECT count(*) FROM turns) AS turns FROM trajectories`;

export async function survivesKills(dir: string, kills: number): Promise<Record<string, number>> {
  const buffer = await ReplayBuffer.open(dir, { create: true });
  const folder = await Folder.open(dir, false);
  const acknowledged = new Set<string>();
  const random = randomOf("kills");
  let [left, running, queries] = [kills, true, 0];

  const killWriters = async (): Promise<void> => {
    while (left-- > 0) {
      // Writers start a little way back, so that they race each other for the same ids.
      const first = `${Math.max(0, acknowledged.size - 5)}`;
      const child = spawn(
        process.execPath,
        ["--import", "tsx", join(import.meta.dirname, "killed-writer.ts"), dir, first],
        {
          stdio: ["ignore", "pipe", "inherit"],
        },
      );
      const lines = createInterface(child.stdout);
      lines.once("line", () => setTimeout(() => child.kill("SIGKILL"), 400 * random()));
      lines.on("line", (line) => {
        for (const id of line.split(" ")) acknowledged.add(id);
      });
      assert.deepEqual(await once(child, "close"), [null, "SIGKILL"]);
    }
  };
  const keepReading = async (): Promise<void> => {
    for (; running; queries++) {
      const before = acknowledged.size;
      const [{ rows, ids, expected, turns }] = await buffer.query<Record<string, number>>(COUNTS);
      assert.deepEqual({ rows, turns }, { rows: ids, turns: expected });
      assert.ok(rows >= before, `${rows} rows after ${before} were acknowledged`);
      // With no grace at all, only the leases keep the writers' files from being deleted.
      await folder.sweep(0);
    }
  };
  const writers = Promise.all([killWriters(), killWriters()]).finally(() => {
    running = false;
  });
  await Promise.all([writers, keepReading()]).finally(() => {
    left = 0;
  });

  const stored = await buffer.read("true");
  await buffer.close();
  for (const trajectory of stored) assert.deepEqual(trajectory, episodeOf(trajectory.id, 3));
  const ids = new Set(stored.map(({ id }) => id));
  const lost = [...acknowledged].filter((id) => !ids.has(id)).length;
  const { revision: commits, tables } = folder.manifest();
  const doubled = stored.length - ids.size;
  return {
    acknowledged: acknowledged.size,
    lost,
    doubled,
    queries,
    commits,
    segments: tables.episodes.length,
  };
}
