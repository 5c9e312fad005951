/**
 * Python's duckdb reads views.sql over and over while the buffer appends and compacts.
 * Usage: PYTHON=<an interpreter with duckdb> npx tsx checks/buffer/python.ts
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { advantagesView, DEFAULT_ADVANTAGES } from "../../grpo/advantages.ts";
import { episodeOf } from "../../tests/buffer/samples.ts";

const TOTAL = 600;
const dir = mkdtempSync(join(tmpdir(), "coevo-python-"));
const buffer = await ReplayBuffer.open(dir, { create: true });
await buffer.defineView("advantages", advantagesView(DEFAULT_ADVANTAGES));
const script = join(import.meta.dirname, "read_views.py");
const python = spawn(process.env.PYTHON ?? "python3", [script, join(dir, "buffer"), `${TOTAL}`], {
  stdio: ["ignore", "pipe", "inherit"],
});
const closed = once(python, "close");
await Promise.race([once(python.stdout, "data"), closed]);
python.stdout.pipe(process.stdout);
for (let n = 0; n < TOTAL; n++) await buffer.append([episodeOf(`${n}`, 3)]);
await buffer.close();
process.exitCode = (await closed)[0] === 0 ? 0 : 1;
rmSync(dir, { recursive: true });
