/** Adding to the buffer. Segments are written without the lock, which is held only to commit them. */
import { InputError, messageOf } from "../core/errors.ts";
import type { Trajectory } from "../core/types.ts";
import type { Episode } from "./codec.ts";
import { FULL_WEIGHT, merge, nextMerge } from "./compaction.ts";
import { bind, connected, serial } from "./database.ts";
import { encode } from "./encode.ts";
import { type Folder, GRACE_MS, type Segment } from "./folder.ts";
import { IdSet } from "./id-set.ts";
import { COLUMNS, KEYS, type Records, type RecordTable, TABLES } from "./schema.ts";
import { DamagedSegmentError, extentOf, type Segments } from "./segments.ts";
import { weightOf } from "./write-vector.ts";

/** A segment that no manifest lists yet. */
interface Staged {
  segment: Segment;
  summaryWeight: number;
  ids: string[];
}

const SUMMARY_FIELDS = Object.keys(COLUMNS.summaries) as (keyof Episode)[];
const SWEEP_EVERY_MS = 60_000;

export class Writer {
  private readonly folder: Folder;
  /** The ids in the summary segments named by `files`, good until the next prune. */
  private index = { prunes: 0, files: new Set<string>(), ids: new IdSet() };
  private readonly indexing = serial();
  private readonly appending = serial();
  /** Appends that arrive during a commit share the next one. */
  private waiting: { episodes: Episode[][]; stored: Promise<unknown> } | null = null;
  private compacting: Promise<void> | null = null;
  private readonly unmergeable = new Set<string>();
  private sweptAt = 0;

  constructor(private readonly segments: Segments) {
    this.folder = segments.folder;
  }

  async append(trajectories: Trajectory[]): Promise<void> {
    const episodes = trajectories.map(encode);
    if (!this.waiting) {
      const group: Episode[][] = [];
      const stored = this.appending(() => {
        this.waiting = null;
        return this.store(group.flat());
      });
      this.waiting = { episodes: group, stored };
    }
    this.waiting.episodes.push(episodes);
    await this.waiting.stored;
  }

  /** Stores all of `episodes` or, if reading them throws, none. Returns how many were new. */
  store(episodes: Iterable<Episode> | AsyncIterable<Episode>): Promise<number> {
    return this.change(async () => {
      const staged: Staged[] = [];
      try {
        await this.stage(episodes, staged);
      } catch (error) {
        await this.segments.discard(staged.map(({ segment }) => segment));
        throw error;
      }
      return staged.length === 0 ? 0 : this.folder.writing(() => this.commit(staged));
    });
  }

  private async stage(episodes: Iterable<Episode> | AsyncIterable<Episode>, staged: Staged[]): Promise<void> {
    const [known, seen] = [await this.storedIds(), new Set<string>()];
    let batch: Episode[] = [];
    let weight = 0;
    const flush = async (): Promise<void> => {
      const { cycles } = extentOf(batch.map(({ cycle }) => ({ weight: 0, cycles: [cycle, cycle] })));
      staged.push({
        segment: await this.segments.fromRows("episodes", batch, { weight, cycles }),
        summaryWeight: weightOf(batch.map((episode) => SUMMARY_FIELDS.map((field) => episode[field]))),
        ids: batch.map(({ id }) => id),
      });
      [batch, weight] = [[], 0];
    };
    for await (const episode of episodes) {
      if (known.has(episode.id) || seen.has(episode.id)) continue;
      seen.add(episode.id);
      batch.push(episode);
      weight += weightOf(episode);
      if (weight >= FULL_WEIGHT) await flush();
    }
    if (batch.length > 0) await flush();
  }

  private async commit(staged: Staged[]): Promise<number> {
    const [known, manifest] = [await this.storedIds(), this.folder.manifest()];
    const files: string[] = [];
    let added = 0;
    for (const { segment, summaryWeight, ids } of staged) {
      // Another writer may have stored some of them since they were staged.
      const taken = ids.filter((id) => known.has(id));
      if (taken.length === ids.length) continue;
      const fresh = taken.length === 0 ? segment : await this.without(segment, taken);
      // The one file serves both tables until each compacts it.
      manifest.tables.episodes.push(fresh);
      manifest.tables.summaries.push({ ...fresh, weight: summaryWeight });
      files.push(fresh.file);
      added += fresh.rows;
    }
    await this.folder.commit(manifest);
    for (const { ids } of staged) for (const id of ids) this.index.ids.add(id);
    for (const file of files) this.index.files.add(file);
    return added;
  }

  private without(segment: Segment, ids: string[]): Promise<Segment> {
    return connected(this.segments.database, async (connection) => {
      await bind(await connection.prepare("CREATE TEMP TABLE taken AS SELECT unnest($ids)"), { ids }).run();
      return this.segments.rewrite(connection, "episodes", [segment], "id NOT IN (FROM taken)");
    });
  }

  /** Needs a lease. Reads only the segments that it has not seen, so its cost does not grow with the buffer. */
  storedIds(): Promise<IdSet> {
    return this.indexing(async () => {
      const { prunes, tables } = this.folder.manifest();
      if (prunes !== this.index.prunes) this.index = { prunes, files: new Set(), ids: new IdSet() };
      const { files, ids } = this.index;
      for (const segment of tables.summaries.filter(({ file }) => !files.has(file))) {
        await this.segments.eachId(segment, (id) => ids.add(id));
        files.add(segment.file);
      }
      return ids;
    });
  }

  async record<T extends RecordTable>(table: T, rows: Records[T][]): Promise<void> {
    if (rows.length === 0) return;
    const latest = new Map(rows.map((row) => [JSON.stringify(KEYS[table].map((field) => row[field])), row]));
    const extent = extentOf(rows.map((row) => ({ weight: weightOf(row), cycles: [row.cycle, row.cycle] })));
    await this.change(() =>
      this.folder.writing(async () => {
        const manifest = this.folder.manifest();
        const stamped = [...latest.values()].map((row) => ({ ...row, revision: manifest.revision }));
        manifest.tables[table].push(await this.segments.fromRows(table, stamped, extent));
        await this.folder.commit(manifest);
      }),
    );
  }

  private async change<T>(action: () => Promise<T>): Promise<T> {
    try {
      // Before the write, which may need the room.
      if (Date.now() - this.sweptAt > SWEEP_EVERY_MS && (await this.folder.sweep(GRACE_MS)))
        this.sweptAt = Date.now();
      const result = await this.folder.leased(action);
      this.compacting ??= this.compact().finally(() => {
        this.compacting = null;
      });
      return result;
    } catch (error) {
      if (error instanceof InputError || error instanceof DamagedSegmentError) throw error;
      const message = `Could not write to ${this.folder.path}: ${messageOf(error)}. What it held before is unharmed.`;
      throw new Error(message, { cause: error });
    }
  }

  /** Never rejects: a merge that fails has changed nothing, and the write before it has succeeded. */
  private async compact(): Promise<void> {
    try {
      while (await this.folder.leased(() => this.mergeOnce()));
    } catch (error) {
      process.emitWarning(`Could not compact ${this.folder.path}: ${messageOf(error)}`);
    }
  }

  private async mergeOnce(): Promise<boolean> {
    const { tables } = this.folder.manifest();
    for (const table of TABLES.toReversed()) {
      const parts = nextMerge(tables[table].filter(({ file }) => !this.unmergeable.has(file)));
      if (!parts) continue;
      const merged = await merge(this.segments, table, parts).catch((error: unknown) => {
        if (error instanceof DamagedSegmentError) this.unmergeable.add(error.file);
        throw error;
      });
      if (merged && table === "summaries") {
        const { files } = this.index;
        if (parts.every(({ file }) => files.has(file))) files.add(merged.file);
        for (const { file } of parts) files.delete(file);
      }
      return true;
    }
    return false;
  }

  /** Resolves when no compaction is under way. */
  async settled(): Promise<void> {
    await this.compacting;
  }
}
