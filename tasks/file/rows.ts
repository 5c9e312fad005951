/** Reads a tasks file of any format into rows. */
import { InputError } from "../../core/errors.ts";
import { MAX_FILE_MIB } from "../../core/files.ts";
import { jsonRecords } from "../../core/json-records.ts";
import { csvRows } from "./csv.ts";
import { jsonRow, type Row } from "./row.ts";

async function* jsonRows(path: string): AsyncGenerator<[Row, size: number]> {
  for await (const { value, text, line } of jsonRecords(path))
    yield [jsonRow(`${path}, line ${line}`, text, value), text.length];
}

/** `headers` tells a CSV file's header from the lines above it. */
export async function readRows(path: string, headers: string[][]): Promise<Row[]> {
  const format = /\.(csv|tsv|jsonl?|parquet)(\.gz)?$/.exec(path.toLowerCase())?.[1];
  if (!format) {
    throw new InputError(
      `${path}: a tasks file ends in .csv, .tsv, .json, .jsonl or .parquet, perhaps with .gz. Save a spreadsheet as CSV in UTF-8.`,
    );
  }
  if (format === "csv" || format === "tsv") return csvRows(path, headers);
  const read = format === "parquet" ? (await import("./parquet.ts")).parquetRows : jsonRows;
  const rows: Row[] = [];
  let total = 0;
  for await (const [row, size] of read(path)) {
    total += size;
    if (total > MAX_FILE_MIB * 2 ** 20)
      throw new InputError(`${path}: it holds more than ${MAX_FILE_MIB} MiB of text.`);
    rows.push(row);
  }
  return rows;
}
