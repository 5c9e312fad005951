/** `metrics.jsonl`: one line for each finished cycle, for dashboards and scripts that do not read the buffer. */
import { existsSync } from "node:fs";
import { appendFile, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import { writeWhole } from "../../core/files.ts";

/** The buffer is the source, so a resumed campaign doubles no line, and a lost or torn file is made whole. */
export async function writeMetrics(dir: string, buffer: ReplayBuffer): Promise<void> {
  const updates = new Map((await buffer.records("updates")).map((update) => [update.cycle, update]));
  const usage: Record<number, object> = {};
  for (const { cycle, role, ...amounts } of await buffer.records("usage"))
    usage[cycle] = { ...usage[cycle], [role]: amounts };
  const lines = (await buffer.records("cycles")).map((record) => {
    const update = updates.get(record.cycle);
    return JSON.stringify({
      ...record,
      update: update ? { ...update, cycle: undefined, ratioByAge: JSON.parse(update.ratioByAge) } : null,
      usage: usage[record.cycle] ?? {},
    });
  });
  const path = join(dir, "metrics.jsonl");
  const text = Buffer.from(lines.map((line) => `${line}\n`).join(""));
  const written = existsSync(path) ? await readFile(path) : Buffer.alloc(0);
  // Appending keeps `tail -f` and log shippers on the same file.
  if (written.equals(text.subarray(0, written.length))) await appendFile(path, text.subarray(written.length));
  else await writeWhole(path, text);
}
