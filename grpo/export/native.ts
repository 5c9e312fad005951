/** coevo's own rows, as Arrow, Parquet or JSONL. Entry i of each list belongs to token i. */
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { DuckDBListType, DuckDBType } from "@duckdb/node-api";
import * as arrow from "apache-arrow";
import { joined } from "../../buffer/codec.ts";
import { api } from "../../buffer/duckdb.ts";
import { writeParquet } from "../../buffer/parquet.ts";
import { type Format, jsonLines, labelsOf, type Unit } from "./format.ts";

const { DOUBLE, FLOAT, INTEGER, LIST, UTINYINT, VARCHAR } = api;

function recordsOf(unit: Unit) {
  return unit.rows.map((row) => ({
    input_ids: row.ids,
    loss_mask: row.mask,
    logprobs: row.logprobs,
    temperature: row.temperature,
    constrained_positions: [...row.allowed.keys()],
    allowed_ids: [...row.allowed.values()],
    ...labelsOf(unit, row.episode),
  }));
}

type NativeRecord = ReturnType<typeof recordsOf>[number];

export const LABELS = {
  reward: DOUBLE,
  advantage: DOUBLE,
  group_id: VARCHAR,
  task_id: VARCHAR,
  trajectory_id: VARCHAR,
  harness_version: VARCHAR,
  model_version: VARCHAR,
};

const COLUMNS = {
  input_ids: LIST(INTEGER),
  loss_mask: LIST(UTINYINT),
  logprobs: LIST(FLOAT),
  temperature: DOUBLE,
  constrained_positions: LIST(INTEGER),
  allowed_ids: LIST(LIST(INTEGER)),
  ...LABELS,
} satisfies Record<keyof NativeRecord, unknown>;

const TYPED = new Map<DuckDBType, unknown>([
  [INTEGER, Int32Array],
  [FLOAT, Float32Array],
  [UTINYINT, Uint8Array],
]);

function offsetsOf<T>(values: T[], lengthOf: (value: T) => number): Int32Array {
  const offsets = new Int32Array(values.length + 1);
  for (let i = 0; i < values.length; i++) offsets[i + 1] = offsets[i] + lengthOf(values[i]);
  return offsets;
}

/** Arrow's builders go value by value; whole typed arrays are many times quicker. */
function dataOf(type: DuckDBType, values: unknown[]): arrow.Data {
  const { length } = values;
  if (type === DOUBLE)
    return arrow.makeData({ type: new arrow.Float64(), data: new Float64Array(values as number[]) });
  if (type === VARCHAR) {
    const valueOffsets = offsetsOf(values as string[], Buffer.byteLength);
    return arrow.makeData({
      type: new arrow.Utf8(),
      length,
      valueOffsets,
      data: Buffer.from(values.join("")),
    });
  }
  const lists = values as number[][];
  const { valueType } = type as DuckDBListType;
  const Typed = TYPED.get(valueType) as typeof Int32Array | undefined;
  const child = Typed ? arrow.makeVector(joined(Typed, lists)).data[0] : dataOf(valueType, lists.flat());
  const list = new arrow.List(new arrow.Field("item", child.type, true));
  return arrow.makeData({ type: list, length, valueOffsets: offsetsOf(lists, (one) => one.length), child });
}

async function* batchesOf(chunks: AsyncIterable<Unit[]>): AsyncGenerator<arrow.RecordBatch> {
  for await (const units of chunks) {
    const records = units.flatMap(recordsOf);
    const columns = Object.entries(COLUMNS).map(([name, type]) => [
      name,
      dataOf(
        type,
        records.map((record) => record[name as keyof NativeRecord]),
      ),
    ]);
    yield new arrow.RecordBatch(Object.fromEntries(columns));
  }
}

class Sink extends arrow.AsyncByteQueue {
  readonly parts: Uint8Array[] = [];
  override write(bytes: Uint8Array): void {
    this.parts.push(bytes);
  }
}

/** The IPC file format, written a batch at a time, so that memory does not grow with the file. */
async function* ipcOf(chunks: AsyncIterable<Unit[]>): AsyncGenerator<Uint8Array> {
  const sink = new Sink();
  const writer = new arrow.RecordBatchFileWriter().reset(sink);
  for await (const batch of batchesOf(chunks)) {
    writer.write(batch);
    yield* sink.parts.splice(0);
  }
  writer.finish();
  yield* sink.parts;
}

export const arrowFormat: Format = {
  extension: ".arrow",
  holds: "masked",
  write: (path, chunks) => pipeline(ipcOf(chunks), createWriteStream(path, { highWaterMark: 1 << 25 })),
};

export const parquet: Format = {
  extension: ".parquet",
  holds: "masked",
  async write(path, chunks) {
    async function* pages(): AsyncGenerator<NativeRecord[]> {
      for await (const units of chunks) yield units.flatMap(recordsOf);
    }
    await writeParquet(path, COLUMNS, pages());
  },
};

export const jsonl = jsonLines("masked", (unit) =>
  recordsOf(unit).map((record) => ({
    ...record,
    input_ids: Array.from(record.input_ids),
    loss_mask: Array.from(record.loss_mask),
    logprobs: Array.from(record.logprobs),
  })),
);
