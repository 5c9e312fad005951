/** Writing and checking segments: Parquet files that never change once they are on disk. */
import { randomBytes } from "node:crypto";
import { readFile, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { crc32 } from "node:zlib";
import type { DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";
import { messageOf } from "../core/errors.ts";
import { connected, rowsIn } from "./database.ts";
import { type Folder, type Segment, syncToDisk } from "./folder.ts";
import { registerScan } from "./parquet.ts";
import { COLUMNS, type Table } from "./schema.ts";
import { literal, parquetOf, tableSelect } from "./views.ts";

export class DamagedSegmentError extends Error {
  override name = "DamagedSegmentError";
  readonly file: string;

  constructor(path: string, cause: string) {
    super(
      `The segment ${path} is damaged: ${cause}. Restore it from a copy, or run "coevo prune --damaged" to go on without it.`,
    );
    this.file = basename(path);
  }
}

/** Setting up zstd for each column would be most of the cost of writing a segment this small, which is soon merged. */
const SMALL_WEIGHT = 2 ** 18;

type Extent = Pick<Segment, "weight" | "cycles">;

export function extentOf(parts: Extent[]): Extent {
  return parts.reduce((a, b) => ({
    weight: a.weight + b.weight,
    cycles: [Math.min(a.cycles[0], b.cycles[0]), Math.max(a.cycles[1], b.cycles[1])],
  }));
}

export class Segments {
  private readonly registered = new Set<Table>();
  private readonly pending = new Map<number, object[]>();
  private tickets = 0;
  private readonly sound = new Set<string>();

  constructor(
    readonly folder: Folder,
    readonly database: DuckDBInstance,
  ) {}

  pathOf({ file }: Pick<Segment, "file">): string {
    return join(this.folder.segments, file);
  }

  /** SQL that reads `segments` as they were written. */
  source(segments: Segment[]): string {
    return parquetOf(segments.map((segment) => this.pathOf(segment)));
  }

  fromRows(table: Table, rows: object[], extent: Extent): Promise<Segment> {
    const ticket = this.tickets++;
    this.pending.set(ticket, rows);
    return connected(this.database, async (connection) => {
      if (!this.registered.has(table)) {
        const rowsOf = (number: number): object[] => this.pending.get(number) as object[];
        registerScan(connection, `_pending_${table}`, COLUMNS[table], rowsOf);
        this.registered.add(table);
      }
      return this.fromSelect(connection, `FROM _pending_${table}(${ticket})`, extent);
    }).finally(() => this.pending.delete(ticket));
  }

  /** Copies the rows of `segments` that meet `condition` into one new segment of `table`. */
  async rewrite(
    connection: DuckDBConnection,
    table: Table,
    segments: Segment[],
    condition = "true",
  ): Promise<Segment> {
    await this.verify(segments, true);
    const paths = segments.map((segment) => this.pathOf(segment));
    // Any other table keeps the columns that a later release gave it.
    const rows = table === "summaries" ? `(${tableSelect(table, paths)})` : parquetOf(paths);
    return this.fromSelect(connection, `FROM ${rows} WHERE ${condition}`, extentOf(segments));
  }

  private async fromSelect(connection: DuckDBConnection, select: string, extent: Extent): Promise<Segment> {
    const file = `${randomBytes(8).toString("hex")}.parquet`;
    const path = this.pathOf({ file });
    try {
      const codec = extent.weight < SMALL_WEIGHT ? "snappy" : "zstd, COMPRESSION_LEVEL 1";
      const options = `FORMAT parquet, COMPRESSION ${codec}, USE_TMP_FILE false`;
      const { rowsChanged } = await connection.run(`COPY (${select}) TO ${literal(path)} (${options})`);
      const [bytes] = await Promise.all([readFile(path), syncToDisk(path, "r+")]);
      return { file, crc: crc32(bytes), rows: rowsChanged, weight: extent.weight, cycles: extent.cycles };
    } catch (error) {
      await rm(path, { force: true });
      throw error;
    }
  }

  async eachId(segment: Segment, visit: (id: string) => void): Promise<void> {
    await this.verify([segment]);
    await connected(this.database, async (connection) => {
      const result = await connection.run(`SELECT id FROM ${this.source([segment])}`);
      for await (const chunk of result) for (const { id } of rowsIn(result, chunk)) visit(id as string);
    });
  }

  /** Reads the whole file: Parquet has no checksums, so a flipped bit could pass for data. */
  async damageOf(segment: Segment): Promise<DamagedSegmentError | null> {
    const path = this.pathOf(segment);
    try {
      const isSound = crc32(await readFile(path)) === segment.crc;
      return isSound ? null : new DamagedSegmentError(path, "its checksum differs");
    } catch (error) {
      if (!["ENOENT", "EIO"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
      return new DamagedSegmentError(path, messageOf(error));
    }
  }

  /** Throws if one of `segments` is damaged. Each is read once, unless `again`. */
  async verify(segments: Segment[], again = false): Promise<void> {
    if (this.sound.size > 10_000) this.sound.clear();
    for (const segment of segments) {
      if (this.sound.has(segment.file) && !again) continue;
      const damage = await this.damageOf(segment);
      if (damage) throw damage;
      this.sound.add(segment.file);
    }
  }

  /** Deletes segments that no manifest has listed. */
  async discard(segments: Segment[]): Promise<void> {
    await Promise.all(segments.map((segment) => rm(this.pathOf(segment), { force: true })));
  }
}
