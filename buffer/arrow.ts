/** DuckDB chunks as Arrow record batches. Numbers and lists of them are copied in bulk. */
import type { DuckDBDataChunk, DuckDBResult, DuckDBType, DuckDBTypeId } from "@duckdb/node-api";
import duckdb, { type Vector } from "@duckdb/node-bindings";
import * as arrow from "apache-arrow";
import { api } from "./duckdb.ts";
import { dataOf, isValid, readerOf, validityOf, valuesOf } from "./read-vector.ts";

const { DuckDBTypeId: Id } = api;

const FIXED_WIDTH: Partial<Record<DuckDBTypeId, arrow.Int | arrow.Float>> = {
  [Id.TINYINT]: new arrow.Int8(),
  [Id.SMALLINT]: new arrow.Int16(),
  [Id.INTEGER]: new arrow.Int32(),
  [Id.BIGINT]: new arrow.Int64(),
  [Id.UTINYINT]: new arrow.Uint8(),
  [Id.USMALLINT]: new arrow.Uint16(),
  [Id.UINTEGER]: new arrow.Uint32(),
  [Id.UBIGINT]: new arrow.Uint64(),
  [Id.FLOAT]: new arrow.Float32(),
  [Id.DOUBLE]: new arrow.Float64(),
};

function structOf(names: readonly string[], types: readonly DuckDBType[]): arrow.Struct {
  return new arrow.Struct(types.map((type, i) => new arrow.Field(names[i], typeOf(type), true)));
}

/** 128-bit integers and decimals become doubles; dates and other types that the views never hold, text. */
function typeOf(type: DuckDBType): arrow.DataType {
  switch (type.typeId) {
    case Id.BOOLEAN:
      return new arrow.Bool();
    case Id.HUGEINT:
    case Id.DECIMAL:
      return new arrow.Float64();
    case Id.LIST:
    case Id.ARRAY:
      return new arrow.List(new arrow.Field("item", typeOf(type.valueType), true));
    case Id.MAP:
      return new arrow.List(
        new arrow.Field("item", structOf(["key", "value"], [type.keyType, type.valueType]), true),
      );
    case Id.STRUCT:
      return type.isTuple ? new arrow.Utf8() : structOf(type.entryNames, type.entryTypes);
    default:
      return FIXED_WIDTH[type.typeId] ?? new arrow.Utf8();
  }
}

/** A value from `readerOf` as Arrow's builder for `type` takes it. */
function coerced(value: unknown, type: arrow.DataType): unknown {
  if (value === null) return null;
  if (arrow.DataType.isList(type)) return (value as unknown[]).map((item) => coerced(item, type.valueType));
  if (arrow.DataType.isStruct(type)) {
    const struct = value as Record<string, unknown>;
    return Object.fromEntries(
      type.children.map((field) => [field.name, coerced(struct[field.name], field.type)]),
    );
  }
  if (arrow.DataType.isInt(type) && type.bitWidth === 64) return BigInt(value as number);
  if (arrow.DataType.isFloat(type)) return Number(value);
  return arrow.DataType.isUtf8(type) ? String(value) : value;
}

function columnOf(vector: Vector, from: DuckDBType, length: number): arrow.Data {
  const type = typeOf(from);
  const nullBitmap = validityOf(vector, length)?.slice();
  const fixed = FIXED_WIDTH[from.typeId];
  if (fixed) {
    const data = new fixed.ArrayType(dataOf(vector, length, fixed.ArrayType.BYTES_PER_ELEMENT));
    return arrow.makeData({ type: fixed as arrow.Int, length, nullBitmap, data });
  }
  if (from.typeId === Id.LIST && FIXED_WIDTH[from.valueType.typeId]) {
    const size = duckdb.list_vector_get_size(vector);
    const items = columnOf(duckdb.list_vector_get_child(vector), from.valueType, size);
    if (items.nullCount === 0) return listsOf(vector, items, type as arrow.List, length, nullBitmap);
  }
  return built(valuesOf(readerOf(vector, from, length), 0, length), type);
}

/** Arrow wants each list to start where the last one ended, which DuckDB does not promise. */
function listsOf(
  vector: Vector,
  items: arrow.Data,
  type: arrow.List,
  length: number,
  nullBitmap?: Uint8Array,
): arrow.Data {
  const entries = new Uint32Array(dataOf(vector, length, 16));
  const valueOffsets = new Int32Array(length + 1);
  for (let i = 0; i < length; i++) {
    valueOffsets[i + 1] = valueOffsets[i] + (isValid(nullBitmap, i) ? entries[4 * i + 2] : 0);
  }
  const data = new items.ArrayType(valueOffsets[length]);
  for (let i = 0; i < length; i++) {
    const [start, size] = [entries[4 * i], valueOffsets[i + 1] - valueOffsets[i]];
    data.set(items.values.subarray(start, start + size), valueOffsets[i]);
  }
  const child = arrow.makeData({ type: items.type as arrow.Int, length: data.length, data });
  return arrow.makeData({ type, length, nullBitmap, valueOffsets, child });
}

function built(values: unknown[], type: arrow.DataType): arrow.Data {
  const builder = arrow.makeBuilder({ type, nullValues: [null] });
  for (const value of values) builder.append(coerced(value, type));
  return builder.finish().flush();
}

export function batchOf(result: DuckDBResult, chunk: DuckDBDataChunk | null): arrow.RecordBatch {
  const types = result.columnTypes();
  const type = structOf(result.deduplicatedColumnNames(), types);
  const length = chunk?.rowCount ?? 0;
  const children = types.map((from, c) =>
    chunk ? columnOf(duckdb.data_chunk_get_vector(chunk.chunk, c), from, length) : built([], typeOf(from)),
  );
  return new arrow.RecordBatch(new arrow.Schema(type.children), arrow.makeData({ type, length, children }));
}
