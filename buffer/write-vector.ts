/** JavaScript values into DuckDB vectors, a column at a time. The client's own conversion is far slower on token ids. */
import type { DuckDBType } from "@duckdb/node-api";
import duckdb, { type Vector } from "@duckdb/node-bindings";
import { joined } from "./codec.ts";
import { api } from "./duckdb.ts";

const Id = api.DuckDBTypeId;

/** The bytes that the vectors behind `values` take, roughly. */
export function weightOf(value: unknown): number {
  if (typeof value === "string") return 16 + value.length;
  if (ArrayBuffer.isView(value)) return 16 + value.byteLength;
  if (typeof value !== "object" || value === null) return 4;
  let weight = 16;
  for (const item of Array.isArray(value) ? value : Object.values(value)) weight += weightOf(item);
  return weight;
}

function copy(vector: Vector, data: ArrayBufferView): void {
  if (data.byteLength === 0) return;
  duckdb.copy_data_to_vector(vector, 0, data.buffer as ArrayBuffer, data.byteOffset, data.byteLength);
}

function writeNulls(vector: Vector, values: unknown[]): void {
  if (!values.some((value) => value == null)) return;
  const bits = new Uint8Array(8 * Math.ceil(values.length / 64));
  for (let i = 0; i < values.length; i++) if (values[i] != null) bits[i >> 3] |= 1 << (i & 7);
  duckdb.vector_ensure_validity_writable(vector);
  duckdb.copy_data_to_vector_validity(vector, 0, bits.buffer, 0, bits.length);
}

function writeLists(vector: Vector, itemType: DuckDBType, values: unknown[]): void {
  const lists = values.map((list) => (list ?? []) as number[]);
  // Pairs of 64-bit offset and length, whose high halves stay 0.
  const entries = new Uint32Array(4 * lists.length);
  let size = 0;
  for (const [i, { length }] of lists.entries()) {
    entries[4 * i] = size;
    entries[4 * i + 2] = length;
    size += length;
  }
  copy(vector, entries);
  duckdb.list_vector_reserve(vector, size);
  duckdb.list_vector_set_size(vector, size);
  const child = duckdb.list_vector_get_child(vector);
  if (itemType.typeId === Id.INTEGER) copy(child, joined(Int32Array, lists));
  else if (itemType.typeId === Id.FLOAT) copy(child, joined(Float32Array, lists));
  else if (itemType.typeId === Id.UTINYINT) copy(child, joined(Uint8Array, lists));
  else writeVector(child, itemType, lists.flat());
}

/** Covers the types that schema.ts and exports use. A missing value is NULL. */
export function writeVector(vector: Vector, type: DuckDBType, values: unknown[]): void {
  writeNulls(vector, values);
  const numbers = values as number[];
  if (type.typeId === Id.BOOLEAN) copy(vector, new Uint8Array(numbers));
  else if (type.typeId === Id.INTEGER) copy(vector, new Int32Array(numbers));
  else if (type.typeId === Id.BIGINT) copy(vector, new BigInt64Array(numbers.map((n) => BigInt(n ?? 0))));
  else if (type.typeId === Id.DOUBLE) copy(vector, new Float64Array(numbers));
  else if (type.typeId === Id.LIST) writeLists(vector, type.valueType, values);
  else if (type.typeId === Id.STRUCT) {
    for (const [i, name] of type.entryNames.entries()) {
      const field = values.map((value) => (value as Record<string, unknown> | null)?.[name]);
      writeVector(duckdb.struct_vector_get_child(vector, i), type.entryTypes[i], field);
    }
  } else if (type.typeId === Id.VARCHAR) {
    for (let i = 0; i < values.length; i++) {
      if (values[i] != null) duckdb.vector_assign_string_element(vector, i, values[i] as string);
    }
  } else throw new Error(`The buffer cannot store the type ${type}`);
}
