/**
 * How long the viewer takes for each page of a large campaign, and the size of its report. The episodes are
 * synthetic: each has 300 tokens of system prompt, and 150 more in each turn.
 * Usage: npx tsx bench/report/viewer.ts [TRAJECTORIES=100000] [TURNS=2]
 */
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { hashOf } from "../../core/random.ts";
import { renderTable } from "../../pipeline/cli/table.ts";
import { TABS } from "../../pipeline/report/render.ts";
import { writeReport } from "../../pipeline/report/report.ts";
import { startViewer } from "../../pipeline/report/view.ts";
import { episodeOf } from "../../tests/buffer/samples.ts";
import { writeCampaign } from "../../tests/report/world.ts";
import { bytesIn, millisecondsOf } from "../buffer/measure.ts";

const [total = 100_000, turns = 2] = process.argv.slice(2).map(Number);
const [CYCLES, TASKS, BATCH] = [20, 2000, 250];
const dir = mkdtempSync(join(tmpdir(), "coevo-bench-"));
const idOf = (n: number): string => hashOf(n).slice(0, 20);

try {
  const buffer = await ReplayBuffer.open(await writeCampaign(dir, { text: "x", cycles: CYCLES }));
  const pool = Array.from({ length: 2003 }, (_, n) => episodeOf(`episode-${n}`, turns));
  const episodeAt = (n: number) => ({
    ...pool[n % pool.length],
    id: idOf(n),
    taskId: `task-${n % TASKS}`,
    cycle: Math.min(CYCLES, 1 + Math.floor((n * CYCLES) / total)),
  });
  for (let start = 0; start < total; start += BATCH)
    await buffer.append(Array.from({ length: BATCH }, (_, i) => episodeAt(start + i)));

  const viewer = await startViewer(dir, { port: 0 });
  const pages: Record<string, string> = {
    ...Object.fromEntries(Object.keys(TABS).map((page) => [page, `page=${page}`])),
    search: "page=trajectories&text=ab&outcome=failed",
    "last of the list": `page=trajectories&from=${total - 40}`,
    "one episode": `page=trajectory&id=${idOf(1)}`,
    "two side by side": `page=trajectory&id=${idOf(2)}&beside=${idOf(total - 1)}`,
  };
  const rows = Object.keys(pages).map((page): Record<string, unknown> => ({ page }));
  for (const column of ["first ms", "again ms", "after a write ms"]) {
    if (column === "after a write ms") await buffer.append([episodeAt(total + BATCH)]);
    for (const [i, query] of Object.values(pages).entries()) {
      const ms = await millisecondsOf(async () => {
        const reply = await fetch(`${viewer.url}?${query}`);
        assert.equal(reply.status, 200);
        rows[i].kB = Math.round((await reply.text()).length / 1000);
      });
      rows[i][column] = Math.round(ms);
    }
  }
  await viewer.close();
  await buffer.close();
  console.log(
    `${total} trajectories, ${Math.round(bytesIn(dir) / 1e6)} MB on disk\n\n${renderTable(rows)}\n`,
  );
  const ms = await millisecondsOf(async () => {
    const { bytes, trajectories } = await writeReport([dir], { out: join(dir, "report.html") });
    console.log(`The report has ${(bytes / 1e6).toFixed(1)} MB and ${trajectories} trajectories.`);
  });
  console.log(`It took ${(ms / 1000).toFixed(1)} s.`);
} finally {
  rmSync(dir, { recursive: true, force: true });
}
