/** JavaScript rows to Parquet, through DuckDB. */
import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import type { DuckDBConnection, DuckDBType } from "@duckdb/node-api";
import duckdb from "@duckdb/node-bindings";
import { connected, openDatabase, type Row } from "./database.ts";
import { api } from "./duckdb.ts";
import { nameOf } from "./schema.ts";
import { literal, parquetOf } from "./views.ts";
import { writeVector } from "./write-vector.ts";

const { DuckDBTableFunction, INTEGER } = api;

type Columns = Record<string, DuckDBType>;

/** Lets SQL scan `name(n)`, the rows `rowsOf(n)`, where they lie: that spares copying them into a table first. */
export function registerScan(
  connection: DuckDBConnection,
  name: string,
  types: Columns,
  rowsOf: (number: number) => object[],
): void {
  const columns = Object.entries(types);
  const scan = DuckDBTableFunction.create({
    name,
    parameterTypes: [INTEGER],
    bindFunction: (info) => {
      for (const [field, type] of columns) info.addResultColumn(nameOf(field), type);
      info.setBindData({ rows: rowsOf(info.getParameter(0) as number) });
    },
    initFunction: (info) => info.setInitData({ next: 0 }),
    mainFunction: (info, chunk) => {
      const [{ rows }, cursor] = [info.bindData as { rows: Row[] }, info.initData as { next: number }];
      const part = rows.slice(cursor.next, cursor.next + duckdb.vector_size());
      cursor.next += part.length;
      chunk.rowCount = part.length;
      for (const [c, [field, type]] of part.length > 0 ? columns.entries() : []) {
        const values = part.map((row) => row[field]);
        writeVector(duckdb.data_chunk_get_vector(chunk.chunk, c), type, values);
      }
    },
  });
  connection.registerTableFunction(scan);
}

/** The same rows give the same bytes. Only a few pages are in memory at a time. */
export async function writeParquet(
  path: string,
  columns: Columns,
  pages: AsyncIterable<object[]>,
): Promise<void> {
  const [database, folder] = [await openDatabase(), await mkdtemp(`${path}.`)];
  try {
    await connected(database, async (connection) => {
      await connection.run("SET threads = 1");
      const copy = (source: string, target: string, options: string): Promise<unknown> =>
        connection.run(`COPY (FROM ${source}) TO ${literal(target)} (FORMAT parquet, ${options})`);
      let [page, fewest]: [object[], number] = [[], Number.POSITIVE_INFINITY];
      registerScan(connection, "page", columns, () => page);
      const parts: string[] = [];
      for await (const next of pages) {
        // The last page may be short for another reason than that its rows are long.
        fewest = Math.min(fewest, page.length || next.length);
        page = next;
        parts.push(join(folder, `${parts.length}.parquet`));
        await copy("page(0)", parts[parts.length - 1], "COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0");
      }
      await copy(parquetOf(parts), path, `COMPRESSION snappy, ROW_GROUP_SIZE ${4 * Math.max(1, fewest)}`);
    });
  } finally {
    database.closeSync();
    await rm(folder, { recursive: true, force: true });
  }
}
