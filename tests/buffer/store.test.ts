import { cpSync, readdirSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DuckDBConnection } from "@duckdb/node-api";
import { describe, expect, test } from "vitest";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { Folder, GRACE_MS } from "../../buffer/folder.ts";
import { DamagedSegmentError } from "../../buffer/segments.ts";
import { literal, tableSelect } from "../../buffer/views.ts";
import { InputError } from "../../core/errors.ts";
import { survivesKills } from "./kills.ts";
import { CANDIDATE, CYCLE, episodeOf, trajectoryOf, turnOf } from "./samples.ts";
import { coevo, column, manifestOf, openBuffer, ROOT, scratch, write } from "./setup.ts";

const IDS = "SELECT id FROM trajectories ORDER BY id";

/** A closed buffer whose first 16 appends, of cycle 0, are compacted, and whose last, of cycle 1, is not. */
async function compacted(): Promise<string> {
  const buffer = await openBuffer();
  for (let i = 0; i < 16; i++) await buffer.append([trajectoryOf(`a${i}`)]);
  await buffer.close();
  const again = await openBuffer(buffer.dir);
  await again.append([trajectoryOf("b", { cycle: 1 })]);
  await again.record("cycles", [CYCLE]);
  await again.close();
  return buffer.dir;
}

function flipBit(dir: string, file: string): void {
  const path = join(dir, "buffer/segments", file);
  const bytes = readFileSync(path);
  bytes[40] ^= 1;
  writeFileSync(path, bytes);
}

describe("writing", () => {
  test("an id is stored once, whoever appends it and whenever", async () => {
    const dir = scratch();
    const [one, other] = await Promise.all([openBuffer(dir), openBuffer(dir)]);
    const batch = (...ids: string[]) => ids.map((id) => trajectoryOf(id));
    await Promise.all([
      one.append(batch("a", "a", "b")),
      other.append(batch("b", "c")),
      one.append(batch("c", "d")),
    ]);
    await other.append([trajectoryOf("a", { reward: 0 })]);
    expect(await column(one, IDS)).toEqual(["a", "b", "c", "d"]);
    expect(await column(one, "SELECT count(*) FROM turns")).toEqual([4]);
    expect(await column(one, "SELECT DISTINCT reward FROM trajectories")).toEqual([1]);
  });

  test("a wrong trajectory is refused with its batch, and a concurrent append is not", async () => {
    const buffer = await openBuffer();
    const good = buffer.append([trajectoryOf("good")]);
    const uneven = trajectoryOf("x", { turns: [turnOf({ logprobs: Float32Array.of(-1) })] });
    await expect(buffer.append([trajectoryOf("y"), uneven])).rejects.toThrow(
      '"x": turn 0 has 1 log-probs for 2',
    );
    await expect(buffer.append([trajectoryOf("x", { reward: Number.NaN })])).rejects.toThrow("reward NaN");
    await good;
    expect(await column(buffer, IDS)).toEqual(["good"]);
  });

  test("a record replaces the one with its key, also across compaction", async () => {
    const buffer = await openBuffer();
    for (let tokens = 0; tokens < 20; tokens++)
      await buffer.record("cycles", [{ ...CYCLE, cycle: tokens % 2, tokens }]);
    await buffer.record("candidates", [CANDIDATE, { ...CANDIDATE, reason: "later" }]);
    expect(await column(buffer, "SELECT tokens FROM cycles")).toEqual([18, 19]);
    expect(await column(buffer, "SELECT reason FROM candidates")).toEqual(["later"]);
  });

  test("a segment from before a column was added reads it as NULL", async () => {
    const path = join(scratch(), "old.parquet");
    const connection = await DuckDBConnection.create();
    await connection.run(`COPY (SELECT 3 AS cycle) TO ${literal(path)}`);
    const rows = await connection.runAndReadAll(
      `SELECT cycle, seconds FROM (${tableSelect("cycles", [path])})`,
    );
    expect(rows.getRows()).toEqual([[3, null]]);
  });

  test("kill -9 loses and doubles nothing, and fails no query", async () => {
    const outcome = await survivesKills(scratch(), 6);
    expect(outcome).toMatchObject({ lost: 0, doubled: 0 });
    expect(outcome.acknowledged).toBeGreaterThan(0);
  });

  test("a write that finds no room says so, and leaves the buffer as it was", async () => {
    const dir = await compacted();
    const before = readdirSync(join(dir, "buffer/segments"));
    const lines = Array.from({ length: 300 }, (_, i) => ({
      task_id: i,
      messages: episodeOf(`${i}`, 9).turns[8].messages,
    }));
    const file = write(dir, "runs.json", JSON.stringify(lines));
    const { code, stderr } = await coevo(["import", file, "--dir", dir], { before: "ulimit -f 400" });
    expect(stderr).toMatch(/Could not write to .*buffer: .*too large.*unharmed/s);
    expect(code).toBe(1);
    expect(readdirSync(join(dir, "buffer/segments"))).toEqual(before);
    expect(await (await openBuffer(dir)).read("true")).toHaveLength(17);
  });
});

describe("deleting", () => {
  test("a replaced segment stays for the grace period, and for as long as a reader runs", async () => {
    const dir = await compacted();
    const folder = await Folder.open(dir, false);
    const files = (): string[] => readdirSync(folder.segments);
    await folder.sweep(GRACE_MS);
    expect(files()).toHaveLength(20);
    for (const file of files()) utimesSync(join(folder.segments, file), 0, 0);
    const buffer = await openBuffer(dir);
    for await (const _ of buffer.stream("FROM turns")) await folder.sweep(GRACE_MS);
    expect(files()).toHaveLength(20);
    await buffer.append([trajectoryOf("c")]);
    expect(files()).toHaveLength(5);
    expect(await buffer.read("true")).toHaveLength(18);
  });

  test("prune removes the chosen trajectories from every view and from disk, beside another writer", async () => {
    const dir = await compacted();
    const [writer, pruner] = [await openBuffer(dir), await openBuffer(dir)];
    const [, count] = await Promise.all([
      writer.append([trajectoryOf("c")]),
      pruner.prune("id LIKE $a", { a: "a1%" }),
    ]);
    expect(count).toBe(7);
    expect(await column(writer, "SELECT count(*) FROM turns")).toEqual([11]);
    await writer.append([trajectoryOf("a1")]);
    expect(await column(pruner, "SELECT id FROM trajectories WHERE id LIKE 'a1%'")).toEqual(["a1"]);
    expect(await pruner.prune("true")).toBe(12);
    expect(readdirSync(join(dir, "buffer/segments"))).toEqual([manifestOf(dir).tables.cycles[0].file]);
  });
});

describe("damage", () => {
  test("a flipped bit is reported with its file, spares other reads, and can be pruned", async () => {
    const dir = await compacted();
    const { file } = manifestOf(dir).tables.episodes[0];
    flipBit(dir, file);
    const buffer = await openBuffer(dir);
    await expect(buffer.read("cycle = 0")).rejects.toThrow(`${file} is damaged`);
    await expect(buffer.query("FROM tool_errors")).rejects.toThrow(DamagedSegmentError);
    await buffer.append([trajectoryOf("c", { cycle: 1 })]);
    expect(await buffer.read("cycle = 1")).toHaveLength(2);
    expect(await buffer.pruneDamaged()).toEqual({ files: [file], lost: { trajectories: 16 } });
    expect(await column(buffer, IDS)).toEqual(["b", "c"]);
    expect(readdirSync(join(dir, "buffer/damaged"))).toEqual([file]);
  });

  test("a missing summary is rebuilt with no loss", async () => {
    const dir = await compacted();
    const { file } = manifestOf(dir).tables.summaries[0];
    rmSync(join(dir, "buffer/segments", file));
    const buffer = await openBuffer(dir);
    await expect(buffer.query(IDS)).rejects.toThrow(DamagedSegmentError);
    expect(await column(buffer, "SELECT count(*) FROM cycles")).toEqual([1]);
    expect(await buffer.pruneDamaged()).toEqual({ files: [file], lost: {} });
    expect(await buffer.read("true")).toHaveLength(17);
  });

  test("a damaged, missing or newer manifest is refused, and no segment is touched", async () => {
    const dir = await compacted();
    const [path, manifest] = [join(dir, "buffer/manifest.json"), manifestOf(dir)];
    const open = () => ReplayBuffer.open(dir, { create: true });
    writeFileSync(path, JSON.stringify({ ...manifest, format: 2 }));
    await expect(open()).rejects.toThrow("has format 2, and this coevo reads up to 1");
    writeFileSync(path, JSON.stringify({ ...manifest, tables: {} }));
    await expect(open()).rejects.toThrow("manifest.json is damaged");
    rmSync(path);
    await expect(open()).rejects.toThrow("manifest.json is missing");
    expect(readdirSync(join(dir, "buffer/segments"))).toHaveLength(20);
  });
});

describe("opening", () => {
  test("a folder without a buffer is the user's mistake", async () => {
    await expect(ReplayBuffer.open(scratch())).rejects.toThrow(InputError);
  });

  test("a moved folder works, for coevo and for a plain DuckDB through views.sql", async () => {
    const dir = join(scratch(), "moved");
    renameSync(await compacted(), dir);
    const buffer = await openBuffer(dir);
    await buffer.defineView("late", "SELECT id FROM trajectories WHERE cycle > 0 -- the newest");
    const plain = join(scratch(), "../", `coevo-plain-${process.pid}`);
    cpSync(join(dir, "buffer"), plain, { recursive: true });
    const connection = await DuckDBConnection.create();
    await connection.run(
      `SET file_search_path = ${literal(plain)}; ${readFileSync(join(plain, "views.sql"), "utf8")}`,
    );
    const counts = "SELECT (SELECT count(*) FROM turns)::INTEGER AS turns, (FROM late) AS late";
    const rows = await connection.runAndReadAll(counts).finally(() => rmSync(plain, { recursive: true }));
    expect(rows.getRowObjects()).toEqual([{ turns: 17, late: "b" }]);
    expect(await buffer.query(counts)).toEqual([{ turns: 17, late: "b" }]);
  });

  test("a buffer of format 1 opens, answers and takes more", async () => {
    const dir = scratch();
    cpSync(join(ROOT, "tests/fixtures/buffer-v1/buffer"), join(dir, "buffer"), { recursive: true });
    const buffer = await openBuffer(dir);
    const plain = JSON.stringify(await buffer.read("true"), (_, value) =>
      ArrayBuffer.isView(value) ? [...(value as Int32Array)] : value,
    );
    const expected = readFileSync(join(ROOT, "tests/fixtures/buffer-v1/trajectories.json"), "utf8");
    expect(JSON.parse(plain)).toMatchObject(JSON.parse(expected));
    await buffer.append([trajectoryOf("new")]);
    const views = ["trajectories", "turns", "tool_calls", "advantages", "candidates", "updates", "cycles"];
    const counts = views.map((view) => `(SELECT count(*) FROM ${view})`);
    expect(await column(buffer, `SELECT [${counts}]`)).toEqual([[13, 25, 12, 9, 1, 1, 1]]);
  });
});
