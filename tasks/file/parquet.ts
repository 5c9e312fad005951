import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { InputError, messageOf } from "../../core/errors.ts";
import { readBytes } from "../../core/files.ts";
import { scratchFolder } from "../../core/watchdog.ts";
import { jsonRow, type Row } from "./row.ts";

/** A JSON string, or what DuckDB writes for a number that JSON has no word for. */
const NOT_FINITE = /("(?:[^"\\]+|\\.)*")|NaN|-?Infinity/g;

export async function* parquetRows(path: string): AsyncGenerator<[Row, size: number]> {
  const bytes = await readBytes(path);
  // DuckDB would read the user's own path as a pattern, and cannot unpack it.
  const folder = scratchFolder("tasks");
  const copy = join(folder, "tasks.parquet");
  const database = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
  const connection = await database.connect();
  try {
    await writeFile(copy, bytes);
    const sql = "SELECT to_json(_row)::VARCHAR FROM read_parquet($1, hive_partitioning = false) _row";
    let count = 0;
    for await (const chunk of await connection.stream(sql, [copy])) {
      for (const json of chunk.getColumnValues(0) as string[]) {
        const text = json.replace(NOT_FINITE, (_, string) => string ?? "null");
        yield [jsonRow(`${path}, row ${++count}`, text, JSON.parse(text)), text.length];
      }
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`${path}: cannot be read as Parquet: ${messageOf(error).replaceAll(copy, path)}`);
  } finally {
    connection.closeSync();
    database.closeSync();
    await rm(folder, { recursive: true, force: true });
  }
}
