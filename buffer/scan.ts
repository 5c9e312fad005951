/** Streams whole trajectories in a query's order. Too many to sort in memory go through files, a range in each. */
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Trajectory } from "../core/types.ts";
import type { Episode } from "./codec.ts";
import { type Row, rowsIn } from "./database.ts";
import { decode } from "./decode.ts";
import { api } from "./duckdb.ts";
import type { Segment } from "./folder.ts";
import type { Reader } from "./reader.ts";
import { COLUMNS, columnOf } from "./schema.ts";
import { literal, parquetOf } from "./views.ts";

const { VARCHAR } = api;

export interface ScanOptions {
  /** A column of the query. */
  orderBy: string;
  /** Without it, the trajectories have their tokens and labels, but no messages, calls or other text. */
  text: boolean;
  /** About how much is sorted at a time. */
  sortBytes?: number;
}

const TEXT_FIELDS = new Set(["texts", "pool", "calls", "effects", "prompt", "feedback"]);

export async function* scan(
  reader: Reader,
  segments: Segment[],
  sql: string,
  { orderBy, text, sortBytes = 300e6 }: ScanOptions,
): AsyncGenerator<[Trajectory, Row]> {
  const fields = Object.entries(COLUMNS.episodes).map(([field, type]) =>
    text || !TEXT_FIELDS.has(field)
      ? `e.${columnOf(field)} AS "${field}"`
      : `${type === VARCHAR ? "''" : "[]::INTEGER[]"} AS "${field}"`,
  );
  const joined = (chosen: string): string =>
    `SELECT ${fields}, chosen FROM ${chosen} chosen JOIN _episodes e ON e.id = chosen.trajectory_id`;
  async function* sorted(source: string): AsyncGenerator<[Trajectory, Row]> {
    for await (const [result, chunk] of reader.chunks(`FROM ${source} ORDER BY chosen.${orderBy}, id`, {})) {
      for (const row of chunk ? rowsIn(result, chunk, true) : [])
        yield [decode(row as unknown as Episode), row.chosen as Row];
    }
  }

  const total = (key: "weight" | "rows"): number => segments.reduce((sum, segment) => sum + segment[key], 0);
  const rowsOf = (bytes: number): number => Math.ceil((total("rows") * bytes) / total("weight"));
  const fits = async (): Promise<boolean> =>
    (await reader.query(`SELECT 1 FROM (${sql}) LIMIT 1 OFFSET ${rowsOf(sortBytes)}`, {})).length === 0;
  if (total("weight") <= sortBytes || (await fits())) return yield* sorted(`(${joined(`(${sql})`)})`);

  const folder = await mkdtemp(join(tmpdir(), "coevo-sort-"));
  try {
    const [chosen, ranges] = [join(folder, "chosen.parquet"), join(folder, "ranges")];
    const ranked = `SELECT *, (rank() OVER (ORDER BY ${orderBy}) - 1) // ${rowsOf(sortBytes / 4)} AS range FROM (${sql})`;
    await reader.session(async (connection) => {
      await reader.check(connection, joined(`(${ranked})`));
      await connection.run(`COPY (${ranked}) TO ${literal(chosen)}`);
      // Rows wait in memory until their range has enough to flush. With more threads they pile up without bound.
      const held = rowsOf(2e6);
      await connection.run(`SET partitioned_write_flush_threshold = ${held}; SET threads = 1`);
      const rows = `SELECT *, chosen.range AS range FROM (${joined(parquetOf([chosen]))})`;
      const options = `FORMAT parquet, PARTITION_BY (range), ROW_GROUP_SIZE ${held}, DICTIONARY_SIZE_LIMIT 0`;
      await connection
        .run(`COPY (${rows}) TO ${literal(ranges)} (${options})`)
        .finally(() => connection.run("RESET threads"));
    });
    for (const range of (await readdir(ranges)).sort((a, b) => a.localeCompare(b, "en", { numeric: true }))) {
      yield* sorted(parquetOf((await readdir(join(ranges, range))).map((file) => join(ranges, range, file))));
    }
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
