/** A query's result as a table, JSON, CSV or Parquet. All but the table stream, whatever their size. */
import { createWriteStream } from "node:fs";
import { mkdir, realpath, rename, rm } from "node:fs/promises";
import { dirname, extname, join, sep } from "node:path";
import { pipeline } from "node:stream/promises";
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import { InputError } from "../../core/errors.ts";
import { csvCell, inert, jsonOf } from "../text.ts";
import { renderTable } from "./table.ts";

export const FORMATS = ["table", "json", "csv", "parquet"] as const;

export interface OutputOptions {
  format?: (typeof FORMATS)[number];
  out?: string;
}

type Pages = ReturnType<ReplayBuffer["pages"]>;

const MAX_TABLE_ROWS = 1000;

async function* table(pages: Pages): AsyncGenerator<string> {
  const shown: Record<string, unknown>[] = [];
  for await (const { rows } of pages) {
    for (const row of rows) if (shown.push(row) > MAX_TABLE_ROWS) break;
    if (shown.length > MAX_TABLE_ROWS) break;
  }
  // A single column has the whole line to itself.
  const maxCell = Object.keys(shown[0] ?? {}).length === 1 ? Number.POSITIVE_INFINITY : undefined;
  yield `${renderTable(shown.slice(0, MAX_TABLE_ROWS), maxCell)}\n`;
  if (shown.length > MAX_TABLE_ROWS)
    yield `(the first ${MAX_TABLE_ROWS} rows; --format csv or json gives all)\n`;
}

async function* json(pages: Pages): AsyncGenerator<string> {
  let before = "[\n";
  for await (const { rows } of pages) {
    for (const row of rows) {
      // JSON leaves some control characters as they are, and `inert` spells them as JSON would.
      yield before + inert(jsonOf(row));
      before = ",\n";
    }
  }
  yield before === ",\n" ? "\n]\n" : "[]\n";
}

async function* csv(pages: Pages, terminal: boolean): AsyncGenerator<string> {
  const lineOf = (cells: unknown[]): string => {
    const line = cells.map(csvCell).join(",");
    return `${terminal ? inert(line) : line}\n`;
  };
  let started = false;
  for await (const { columns, rows } of pages) {
    if (!started) yield lineOf(columns);
    started = true;
    for (const row of rows) yield lineOf(columns.map((column) => row[column]));
  }
}

/** Joins short pieces, because each write to stdout is a system call. */
async function* blocks(pieces: AsyncIterable<string>): AsyncGenerator<string> {
  let block = "";
  for await (const piece of pieces) {
    block += piece;
    if (block.length < 1 << 16) continue;
    yield block;
    block = "";
  }
  yield block;
}

export async function printQuery(buffer: ReplayBuffer, sql: string, options: OutputOptions): Promise<void> {
  const { out } = options;
  const format =
    options.format ?? FORMATS.find((name) => `.${name}` === extname(out ?? "").toLowerCase()) ?? "table";
  const render = format === "parquet" ? null : { table, json, csv }[format];
  const output = render && blocks(render(buffer.pages(sql), !out && process.stdout.isTTY));
  if (!out) {
    if (!output) throw new InputError("Parquet needs a file: add --out PATH.");
    return pipeline(output, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EPIPE") throw error;
    });
  }
  await mkdir(dirname(out), { recursive: true });
  const [folder, own] = [await realpath(dirname(out)), await realpath(join(buffer.dir, "buffer"))];
  if ((folder + sep).startsWith(own + sep))
    throw new InputError(`${out} lies inside the buffer: write it elsewhere.`);
  const partial = `${out}.${process.pid}.partial`;
  try {
    await (output ? pipeline(output, createWriteStream(partial)) : buffer.writeParquet(sql, partial));
    await rename(partial, out);
  } finally {
    await rm(partial, { force: true });
  }
}

export function printSchema(buffer: ReplayBuffer, options: OutputOptions): Promise<void> {
  const described = buffer
    .views()
    .map(
      (view) =>
        `SELECT '${view}' AS view, column_name AS column, column_type AS type FROM (DESCRIBE "${view}")`,
    );
  return printQuery(buffer, described.join(" UNION ALL "), options);
}
