/** An in-memory DuckDB that only ever holds views and rows on their way to a segment. */
import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type {
  DuckDBConnection,
  DuckDBDataChunk,
  DuckDBInstance,
  DuckDBPreparedStatement,
  DuckDBResult,
} from "@duckdb/node-api";
import duckdb from "@duckdb/node-bindings";
import { api } from "./duckdb.ts";
import { objectsOf, readerOf } from "./read-vector.ts";

const { LIST, VARCHAR } = api;

export type Params = Record<string, string | number | boolean | null | string[]>;
export type Row = Record<string, unknown>;

export function openDatabase(): Promise<DuckDBInstance> {
  return api.DuckDBInstance.create(":memory:", {
    temp_directory: join(tmpdir(), `coevo-${randomUUID()}`),
    autoinstall_known_extensions: "false",
    // The default takes memory that grows with the buffer, and 0 halves the speed on small files.
    read_ahead_depth: "1",
  });
}

/** Each action has a connection of its own, so that actions can overlap. */
export async function connected<T>(
  database: DuckDBInstance,
  action: (connection: DuckDBConnection) => Promise<T>,
): Promise<T> {
  const connection = await database.connect();
  return action(connection).finally(() => connection.closeSync());
}

/** Binds the parameters that the statement names; `params` may hold more. */
export function bind(statement: DuckDBPreparedStatement, params: Params): DuckDBPreparedStatement {
  for (let index = 1; index <= statement.parameterCount; index++) {
    const name = statement.parameterName(index);
    const value = params[name];
    if (value === undefined) throw new Error(`The parameter $${name} has no value`);
    if (Array.isArray(value)) statement.bindList(index, value, LIST(VARCHAR));
    else statement.bind({ [name]: value });
  }
  return statement;
}

export function* rowsIn(result: DuckDBResult, chunk: DuckDBDataChunk, typed = false): Generator<Row> {
  const columns = result
    .columnTypes()
    .map((type, c) => readerOf(duckdb.data_chunk_get_vector(chunk.chunk, c), type, chunk.rowCount, typed));
  const read = objectsOf(result.deduplicatedColumnNames(), columns);
  // Asking the chunk each time keeps it from being collected while its memory is read.
  for (let i = 0; i < chunk.rowCount; i++) yield read(i);
}

export async function rowsOf<T>(result: DuckDBResult, typed = false): Promise<T[]> {
  const rows: Row[] = [];
  for await (const chunk of result) rows.push(...rowsIn(result, chunk, typed));
  return rows as T[];
}

/** Runs the actions given to it one after another. */
export function serial(): <T>(action: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (action) => {
    const result = last.then(action);
    last = result.catch(() => {});
    return result;
  };
}
