/** Runs read-only SQL on the views. A query sees one commit of the buffer from its start to its end. */
import type { DuckDBConnection, DuckDBDataChunk, DuckDBResult } from "@duckdb/node-api";
import { InputError, messageOf } from "../core/errors.ts";
import type { Trajectory } from "../core/types.ts";
import type { Episode } from "./codec.ts";
import { bind, connected, openDatabase, type Params, rowsOf, serial } from "./database.ts";
import { decode } from "./decode.ts";
import type { Manifest, Segment } from "./folder.ts";
import { fieldsOf, TABLES } from "./schema.ts";
import { DamagedSegmentError, type Segments } from "./segments.ts";
import { literal, tableSelect, viewsOf } from "./views.ts";

/**
 * Refuses all but one query, and returns its syntax tree as JSON text. It only parses, because planning twice
 * would double the time of a small query.
 */
async function treeOf(connection: DuckDBConnection, sql: string): Promise<string> {
  // EXPLAIN ANALYZE runs its statement, and a WITH clause may hold one that writes.
  const query = sql.replace(/^\s*explain(\s+analy[sz]e)?\s/i, "");
  const [{ tree }] = await rowsOf<{ tree: string }>(
    await connection.run("SELECT json_serialize_sql($1::VARCHAR, skip_default := true)::VARCHAR AS tree", [
      query,
    ]),
  );
  const { statements, error_type } = JSON.parse(tree);
  if (statements?.length === 1 && !/"type":"(COPY|INSERT|UPDATE|DELETE|MERGE)\w*_NODE"/.test(tree))
    return tree;
  // Throws DuckDB's own message, which points at the place.
  if (error_type === "parser") await connection.extractStatements(sql);
  throw new InputError("Give one query that only reads: SELECT, FROM, DESCRIBE, SUMMARIZE, SHOW or EXPLAIN.");
}

export class Reader {
  private readonly created = new Map<string, string>();
  private readonly refreshing = serial();
  private revision = -1;
  /** The views that read whole episodes, as alternatives of a pattern. */
  private heavy = "";

  constructor(private readonly segments: Segments) {}

  /** Brings the views up to the manifest. They bind when a query uses them, so this opens no Parquet. */
  private async refresh(connection: DuckDBConnection): Promise<void> {
    const manifest = this.segments.folder.manifest();
    if (manifest.revision === this.revision) return;
    const views = viewsOf(manifest, (file) => this.segments.pathOf({ file }));
    let sound = true;
    // Episodes are many times larger, so they are checked only for the queries that read them.
    for (const table of TABLES.filter((name) => name !== "episodes")) {
      await this.segments.verify(manifest.tables[table]).catch((error: unknown) => {
        views.set(`_${table}`, `FROM read_parquet(error(${literal(messageOf(error))})::VARCHAR)`);
        sound = false;
      });
    }
    this.heavy = "_episodes";
    for (const [name, select] of views) {
      if (new RegExp(`\\b(${this.heavy})\\b`, "i").test(select) && !name.startsWith("_"))
        this.heavy += `|${name}`;
    }
    const changed = [...views].filter(([name, select]) => this.created.get(name) !== select);
    await connection.run("BEGIN");
    for (const [name, select] of changed) {
      // Preparing takes a single statement, whatever the manifest holds.
      const sql = `CREATE OR REPLACE VIEW "${name}" WITH (DEFER_BINDING) AS ${select}`;
      await (await connection.prepare(sql)).run();
    }
    await connection.run("COMMIT");
    for (const [name, select] of changed) this.created.set(name, select);
    this.revision = sound ? manifest.revision : -1;
  }

  /** Throws unless `sql` is one query that only reads, and the episodes that it may read are sound. */
  async check(connection: DuckDBConnection, sql: string): Promise<void> {
    const tree = await treeOf(connection, sql);
    if (
      !new RegExp(`"table_name":"(${this.heavy})"`, "i").test(tree) ||
      tree.includes('"show_type":"DESCRIBE"')
    )
      return;
    await this.segments.verify(this.segments.folder.manifest().tables.episodes);
  }

  private async run(connection: DuckDBConnection, sql: string, params: Params): Promise<DuckDBResult> {
    await this.check(connection, sql);
    return sql.includes("$") ? bind(await connection.prepare(sql), params).run() : connection.run(sql);
  }

  /** Runs `action` on a connection whose views are current, and whose segments stay until it ends. */
  session<T>(action: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
    return this.segments.folder.leased(() =>
      connected(this.segments.database, async (connection) => {
        await this.refreshing(() => this.refresh(connection));
        return action(connection).catch((error: unknown) => this.explain(error));
      }),
    );
  }

  /** Tells a wrong query from a damaged segment, of which DuckDB's own errors seldom name the file. */
  private async explain(error: unknown): Promise<never> {
    if (error instanceof InputError || error instanceof DamagedSegmentError) throw error;
    const message = messageOf(error).replace(/^Failed to extract statements: /, "");
    if (!/^(Parser|Catalog|Binder|Conversion) Error/.test(message)) {
      const { tables } = this.segments.folder.manifest();
      const all = Object.values(tables).flat();
      const named = all.filter(({ file }) => message.includes(file));
      await this.segments.verify(named.length > 0 ? named : all, true);
      if (!/^(Invalid Input|Out of Range) Error/.test(message)) throw error;
    }
    throw new InputError(message, { cause: error });
  }

  /** Throws unless the stored views of `manifest` can be created in order, as views.sql will. */
  async tryViews(manifest: Manifest): Promise<void> {
    const empty = Object.fromEntries(TABLES.map((table) => [table, [] as Segment[]])) as Manifest["tables"];
    const database = await openDatabase();
    await connected(database, async (connection) => {
      for (const [name, select] of viewsOf({ ...manifest, tables: empty }, String)) {
        await connection
          .prepare(`CREATE VIEW "${name}" AS ${select}`)
          .then((statement) => statement.run())
          .catch((error: unknown) => {
            throw new InputError(`The view ${name} would not work: ${messageOf(error)}`);
          });
      }
    }).finally(() => database.closeSync());
  }

  query<T>(sql: string, params: Params): Promise<T[]> {
    return this.session(async (connection) => rowsOf<T>(await this.run(connection, sql, params)));
  }

  /** Yields the result a chunk at a time; an empty result is one null chunk. */
  async *chunks(sql: string, params: Params): AsyncGenerator<[DuckDBResult, DuckDBDataChunk | null]> {
    const release = await this.segments.folder.lease();
    const connection = await this.segments.database.connect();
    let result: DuckDBResult | undefined;
    try {
      await this.refreshing(() => this.refresh(connection));
      await this.check(connection, sql);
      result = await bind(await connection.prepare(sql), params).stream();
      let empty = true;
      for await (const chunk of result) {
        empty = false;
        yield [result, chunk];
      }
      if (empty) yield [result, null];
    } catch (error) {
      await this.explain(error);
    } finally {
      result?.closeSync();
      connection.closeSync();
      release();
    }
  }

  read(where: string, params: Params): Promise<Trajectory[]> {
    return this.session(async (connection) => {
      const chosen = `SELECT id, cycle FROM trajectories WHERE (${where}\n) ORDER BY id`;
      const rows = await rowsOf<{ id: string; cycle: number }>(await this.run(connection, chosen, params));
      const cycles = [...new Set(rows.map(({ cycle }) => cycle))];
      const holders = this.segments.folder
        .manifest()
        .tables.episodes.filter(({ cycles: [low, high] }) =>
          cycles.some((cycle) => low <= cycle && cycle <= high),
        );
      await this.segments.verify(holders);
      const paths = holders.map((segment) => this.segments.pathOf(segment));
      const statement = await connection.prepare(
        `SELECT ${fieldsOf("episodes")} FROM (${tableSelect("episodes", paths)}) WHERE id IN (SELECT unnest($ids))`,
      );
      const ids = rows.map(({ id }) => id);
      const episodes = await rowsOf<Episode>(await bind(statement, { ids }).run(), true);
      const found = new Map(episodes.map((episode) => [episode.id, decode(episode)]));
      return ids.flatMap((id) => found.get(id) ?? []);
    });
  }
}
