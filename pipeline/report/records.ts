/** A campaign's records, under the field names of core/types.ts. */
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import { COLUMNS, columnOf, type Records, type RecordTable } from "../../buffer/schema.ts";

/** Every row of the table, by cycle. */
export function readRecords<T extends RecordTable>(buffer: ReplayBuffer, table: T): Promise<Records[T][]> {
  const fields = Object.keys(COLUMNS[table]).filter((field) => field !== "revision");
  return buffer.query(`SELECT ${fields.map((field) => `${columnOf(field)} AS "${field}"`)} FROM ${table}`);
}
