/**
 * JavaScript values to and from DuckDB vectors, a column at a time. The client's own conversion goes value
 * by value, which is far slower on token ids, and drops a U+FEFF at the start of a string.
 */
import {
  DuckDBDecimalValue,
  type DuckDBType,
  DuckDBVector,
  DuckDBTypeId as Id,
  STRUCT,
} from "@duckdb/node-api";
import duckdb, { type Vector } from "@duckdb/node-bindings";
import { joined } from "./codec.ts";

/** The bytes that the vectors behind `values` take, roughly. */
export function weightOf(value: unknown): number {
  if (typeof value === "string") return 16 + value.length;
  if (ArrayBuffer.isView(value)) return 16 + value.byteLength;
  if (typeof value !== "object" || value === null) return 4;
  return Object.values(value).reduce((sum: number, item) => sum + weightOf(item), 16);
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

/** One bit a row, set where the row is not NULL; null when none is. */
export function validityOf(vector: Vector, count: number): Uint8Array | null {
  return count ? duckdb.vector_get_validity(vector, 8 * Math.ceil(count / 64)) : null;
}

export function isValid(validity: Uint8Array | null | undefined, row: number): boolean {
  return !validity || (validity[row >> 3] & (1 << (row & 7))) !== 0;
}

/** A copy of the vector's own data, `width` bytes a row. */
export function dataOf(vector: Vector, count: number, width: number): ArrayBuffer {
  return count ? new Uint8Array(duckdb.vector_get_data(vector, count * width)).buffer : new ArrayBuffer(0);
}

/** Whole numbers stay `bigint` only where a double would round them; dates and the like become text. */
function plain(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (value instanceof DuckDBDecimalValue) return value.toDouble();
  return typeof value === "object" && value !== null ? String(value) : value;
}

/** With `typed`, lists of INTEGER and FLOAT come as views of one typed array, and must hold no NULL. */
export function readVector(vector: Vector, type: DuckDBType, count: number, typed = false): unknown[] {
  const validity = validityOf(vector, count);
  const each = (read: (i: number) => unknown): unknown[] => {
    const values = new Array<unknown>(count);
    for (let i = 0; i < count; i++) values[i] = isValid(validity, i) ? read(i) : null;
    return values;
  };
  const lists = (itemType: DuckDBType): unknown[] => {
    const [child, size] = [duckdb.list_vector_get_child(vector), duckdb.list_vector_get_size(vector)];
    const Typed = itemType.typeId === Id.INTEGER ? Int32Array : itemType.typeId === Id.FLOAT && Float32Array;
    const items =
      typed && Typed ? new Typed(dataOf(child, size, 4)) : readVector(child, itemType, size, typed);
    const entries = new Uint32Array(dataOf(vector, count, 16));
    return each((i) => {
      const [start, stop] = [entries[4 * i], entries[4 * i] + entries[4 * i + 2]];
      return Array.isArray(items) ? items.slice(start, stop) : items.subarray(start, stop);
    });
  };
  switch (type.typeId) {
    case Id.VARCHAR: {
      // 16 bytes a string: its length, then up to 12 bytes in place, or else a pointer in the last 8.
      const data = dataOf(vector, count, 16);
      const [bytes, words] = [Buffer.from(data), new Uint32Array(data)];
      return each((i) => {
        const length = words[4 * i];
        if (length <= 12) return bytes.toString("utf8", 16 * i + 4, 16 * i + 4 + length);
        const far = duckdb.get_data_from_pointer(data, 16 * i + 8, length);
        return Buffer.from(far.buffer, far.byteOffset, length).toString();
      });
    }
    case Id.LIST:
      return lists(type.valueType);
    case Id.MAP:
      return lists(STRUCT({ key: type.keyType, value: type.valueType }));
    case Id.ARRAY: {
      const items = readVector(duckdb.array_vector_get_child(vector), type.valueType, count * type.length);
      return each((i) => items.slice(i * type.length, (i + 1) * type.length));
    }
    case Id.STRUCT: {
      const fields = type.entryTypes.map((fieldType, f) =>
        readVector(duckdb.struct_vector_get_child(vector, f), fieldType, count, typed),
      );
      return each((i) =>
        type.isTuple ? fields.map((field) => field[i]) : rowOf(type.entryNames, fields, i),
      );
    }
    default: {
      const items = count ? DuckDBVector.create(vector, count, type) : null;
      return each((i) => plain(items?.getItem(i)));
    }
  }
}

export function rowOf(
  names: readonly string[],
  columns: unknown[][],
  index: number,
): Record<string, unknown> {
  const row: Record<string, unknown> = {};
  for (let c = 0; c < names.length; c++) row[names[c]] = columns[c][index];
  return row;
}
