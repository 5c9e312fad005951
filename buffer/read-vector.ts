/**
 * DuckDB vectors as JavaScript values. The client's own conversion goes value
 * by value, which is far slower on token ids, and drops a U+FEFF at the start of a string.
 */
import type { DuckDBType } from "@duckdb/node-api";
import duckdb, { type Vector } from "@duckdb/node-bindings";
import { api } from "./duckdb.ts";

const { DuckDBDecimalValue, DuckDBVector, DuckDBTypeId: Id, STRUCT } = api;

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

/** Gives the value of a row. Values are made only when asked for, so that most are garbage before the next is. */
export type Read<T = unknown> = (row: number) => T;

/** 16 bytes a string: its length, then up to 12 bytes in place, or else a pointer in the last 8. */
function stringsOf(vector: Vector, count: number): Read<string> {
  const data = dataOf(vector, count, 16);
  const [bytes, words] = [Buffer.from(data), new Uint32Array(data)];
  let [last, text] = [-1, ""];
  return (i) => {
    let same = 0;
    while (same < 4 && last >= 0 && words[4 * i + same] === words[4 * last + same]) same++;
    if (same === 4) return text;
    const length = words[4 * i];
    if (length <= 12) text = bytes.toString("utf8", 16 * i + 4, 16 * i + 4 + length);
    else {
      const far = duckdb.get_data_from_pointer(data, 16 * i + 8, length);
      text = Buffer.from(far.buffer, far.byteOffset, length).toString();
    }
    last = i;
    return text;
  };
}

export function valuesOf<T>(read: Read<T>, start: number, count: number): T[] {
  const values: T[] = [];
  for (let i = 0; i < count; i++) values.push(read(start + i));
  return values;
}

function listsOf(vector: Vector, itemType: DuckDBType, count: number, typed: boolean): Read {
  const [child, size] = [duckdb.list_vector_get_child(vector), duckdb.list_vector_get_size(vector)];
  const entries = new Uint32Array(dataOf(vector, count, 16));
  const Typed = itemType.typeId === Id.INTEGER ? Int32Array : itemType.typeId === Id.FLOAT && Float32Array;
  if (typed && Typed) {
    const data = dataOf(child, size, 4);
    return (i) => new Typed(data, 4 * entries[4 * i], entries[4 * i + 2]);
  }
  const item = readerOf(child, itemType, size, typed);
  return (i) => valuesOf(item, entries[4 * i], entries[4 * i + 2]);
}

export function objectsOf(names: readonly string[], fields: Read[]): Read<Record<string, unknown>> {
  return (i) => {
    const object: Record<string, unknown> = {};
    for (let f = 0; f < names.length; f++) object[names[f]] = fields[f](i);
    return object;
  };
}

const NUMBERS = { [Id.INTEGER]: Int32Array, [Id.FLOAT]: Float32Array, [Id.DOUBLE]: Float64Array };

function presentOf(vector: Vector, type: DuckDBType, count: number, typed: boolean): Read {
  switch (type.typeId) {
    case Id.INTEGER:
    case Id.FLOAT:
    case Id.DOUBLE: {
      const Typed = NUMBERS[type.typeId];
      const numbers = new Typed(dataOf(vector, count, Typed.BYTES_PER_ELEMENT));
      return (i) => numbers[i];
    }
    case Id.VARCHAR:
      return stringsOf(vector, count);
    case Id.LIST:
      return listsOf(vector, type.valueType, count, typed);
    case Id.MAP:
      return listsOf(vector, STRUCT({ key: type.keyType, value: type.valueType }), count, typed);
    case Id.ARRAY: {
      const item = readerOf(duckdb.array_vector_get_child(vector), type.valueType, count * type.length);
      return (i) => valuesOf(item, i * type.length, type.length);
    }
    case Id.STRUCT: {
      const fields = type.entryTypes.map((fieldType, f) =>
        readerOf(duckdb.struct_vector_get_child(vector, f), fieldType, count, typed),
      );
      return type.isTuple ? (i) => fields.map((field) => field(i)) : objectsOf(type.entryNames, fields);
    }
    default: {
      const items = count ? DuckDBVector.create(vector, count, type) : null;
      return (i) => plain(items?.getItem(i));
    }
  }
}

/**
 * It reads the memory of the vector's chunk, which the caller must hold on to. With `typed`, lists of INTEGER and
 * FLOAT come as views of one typed array, and must hold no NULL.
 */
export function readerOf(vector: Vector, type: DuckDBType, count: number, typed = false): Read {
  const [validity, read] = [validityOf(vector, count), presentOf(vector, type, count, typed)];
  return validity ? (i) => (isValid(validity, i) ? read(i) : null) : read;
}
