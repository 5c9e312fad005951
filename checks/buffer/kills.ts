/** Usage: npx tsx checks/buffer/kills.ts [KILLS=200] */
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { survivesKills } from "../../tests/buffer/kills.ts";

const kills = Number(process.argv[2] ?? 200);
const dir = mkdtempSync(join(tmpdir(), "coevo-kills-"));
const outcome = await survivesKills(dir, kills);
console.log({ kills, ...outcome });
assert.equal(outcome.lost + outcome.doubled, 0, `the buffer is in ${dir}`);
rmSync(dir, { recursive: true });
