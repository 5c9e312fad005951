/** The replay buffer: any number of processes may read and write one at the same time. */
import type { RecordBatch } from "apache-arrow";
import { InputError } from "../core/errors.ts";
import type { Trajectory } from "../core/types.ts";
import type { Episode } from "./codec.ts";
import { openDatabase, type Params, type Row, rowsIn } from "./database.ts";
import { encode } from "./encode.ts";
import { Folder } from "./folder.ts";
import { prune, pruneDamaged, type Repair } from "./prune.ts";
import { Reader } from "./reader.ts";
import { type ScanOptions, scan } from "./scan.ts";
import { fieldsOf, orderOf, type Records, type RecordTable } from "./schema.ts";
import { Segments } from "./segments.ts";
import { BUILT_IN_VIEWS, GROUP_VIEWS, literal, viewsOf } from "./views.ts";
import { Writer } from "./writer.ts";

export type { Params, Repair };

export class ReplayBuffer {
  private readonly reader: Reader;
  private readonly writer: Writer;
  private readonly running = new Set<Promise<unknown>>();
  private closed = false;

  private constructor(
    /** The campaign folder. */
    readonly dir: string,
    private readonly segments: Segments,
  ) {
    this.reader = new Reader(segments);
    this.writer = new Writer(segments);
  }

  /** Opens the buffer in the campaign folder `dir`. Without `create`, a missing one is an InputError. */
  static async open(dir: string, options: { create?: boolean } = {}): Promise<ReplayBuffer> {
    const folder = await Folder.open(dir, options.create ?? false);
    return new ReplayBuffer(dir, new Segments(folder, await openDatabase()));
  }

  /** Durable when it resolves. An id that is already stored adds nothing. Concurrent calls share a commit. */
  append(trajectories: Trajectory[]): Promise<void> {
    return this.tracked(() => this.writer.append(trajectories));
  }

  /** Like `append` for more than fits in memory: stores all of them or, on an error, none. Returns how many were new. */
  appendAll(trajectories: AsyncIterable<Trajectory>): Promise<number> {
    async function* episodes(): AsyncGenerator<Episode> {
      for await (const trajectory of trajectories) yield encode(trajectory);
    }
    return this.tracked(() => this.writer.store(episodes()));
  }

  /** The ids of all stored trajectories. */
  ids(): Promise<{ has(id: string): boolean }> {
    return this.tracked(() => this.segments.folder.leased(() => this.writer.storedIds()));
  }

  /** Durable when it resolves. A row replaces the stored one with the same key. */
  record<T extends RecordTable>(table: T, rows: Records[T][]): Promise<void> {
    return this.tracked(() => this.writer.record(table, rows));
  }

  /** The records whose row in the view of that name meets the SQL condition, by cycle and then by key. */
  records<T extends RecordTable>(table: T, where = "true", params: Params = {}): Promise<Records[T][]> {
    return this.query(
      `SELECT ${fieldsOf(table)} FROM ${table} WHERE (${where}\n) ORDER BY ${orderOf(table)}`,
      params,
    );
  }

  /** Stores a view for every reader, views.sql included, in place of any of that name. */
  defineView(name: string, select: string): Promise<void> {
    const { folder } = this.segments;
    return this.tracked(async () => {
      if (!/^[a-z][a-z0-9_]*$/.test(name) || name in BUILT_IN_VIEWS || name in GROUP_VIEWS) {
        throw new InputError(
          `A view cannot be named "${name}": use a-z, 0-9 and _, and no built-in view's name.`,
        );
      }
      if (folder.manifest().views[name] === select) return;
      await folder.writing(async () => {
        const manifest = folder.manifest();
        manifest.views[name] = select;
        await this.reader.tryViews(manifest);
        await folder.commit(manifest);
      });
    });
  }

  /** The names of the views that can be queried. */
  views(): string[] {
    return [...viewsOf(this.segments.folder.manifest(), String).keys()].filter(
      (name) => !name.startsWith("_"),
    );
  }

  /** Runs one read-only query, with `$name` parameters, on everything stored so far. */
  query<T = Row>(sql: string, params: Params = {}): Promise<T[]> {
    return this.tracked(() => this.reader.query<T>(sql, params));
  }

  /** The trajectories whose row in the `trajectories` view meets the SQL condition, ordered by id. */
  read(where: string, params: Params = {}): Promise<Trajectory[]> {
    return this.tracked(() => this.reader.read(where, params));
  }

  /** Each row of a query with a `trajectory_id` column, beside that trajectory. They need not fit in memory. */
  scan(sql: string, options: ScanOptions): AsyncGenerator<[Trajectory, Row]> {
    return scan(this.reader, this.segments.folder.manifest().tables.episodes, sql, options);
  }

  /** A query's result as Arrow batches of up to 2,048 rows. An empty result is one empty batch. */
  async *stream(sql: string, params: Params = {}): AsyncGenerator<RecordBatch> {
    const { batchOf } = await import("./arrow.ts");
    for await (const [result, chunk] of this.reader.chunks(sql, params)) yield batchOf(result, chunk);
  }

  /** Like `stream`, with the plain values of `query`. */
  async *pages(sql: string, params: Params = {}): AsyncGenerator<{ columns: string[]; rows: Iterable<Row> }> {
    for await (const [result, chunk] of this.reader.chunks(sql, params)) {
      yield { columns: result.deduplicatedColumnNames(), rows: chunk ? rowsIn(result, chunk) : [] };
    }
  }

  /** Writes a query's result to a Parquet file. */
  writeParquet(sql: string, path: string): Promise<void> {
    return this.tracked(() =>
      this.reader.session(async (connection) => {
        await this.reader.check(connection, sql);
        const options = "FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false";
        await connection.run(`COPY (FROM query(${literal(sql)})) TO ${literal(path)} (${options})`);
      }),
    );
  }

  /** Deletes the trajectories that meet the SQL condition, for good. Returns how many. */
  prune(where: string, params: Params = {}): Promise<number> {
    return this.tracked(async () => {
      await this.writer.settled();
      const count = await prune(this.segments, this.reader, where, params);
      await this.segments.folder.sweep(0);
      return count;
    });
  }

  /** Gives up the segments that fail their checksum, so that the rest can be used again. */
  pruneDamaged(): Promise<Repair> {
    return this.tracked(() => pruneDamaged(this.segments));
  }

  /** Waits for the calls and the compaction under way. */
  async close(): Promise<void> {
    this.closed = true;
    await Promise.allSettled(this.running);
    await this.writer.settled();
    this.segments.database.closeSync();
  }

  private async tracked<T>(action: () => Promise<T>): Promise<T> {
    if (this.closed) throw new Error(`The buffer in ${this.dir} is closed`);
    const result = action();
    this.running.add(result);
    return result.finally(() => this.running.delete(result));
  }
}

/** Opens a folder's buffer for as long as `use` runs. */
export async function withBuffer<T>(
  dir: string,
  use: (buffer: ReplayBuffer) => Promise<T>,
  options: { create?: boolean } = {},
): Promise<T> {
  const buffer = await ReplayBuffer.open(dir, options);
  try {
    return await use(buffer);
  } finally {
    await buffer.close();
  }
}
