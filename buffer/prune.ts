/** The only code that removes rows. It holds the write lock throughout, so appends wait and are then kept. */
import { existsSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { join } from "node:path";
import type { DuckDBConnection } from "@duckdb/node-api";
import { bind, connected, type Params, rowsOf } from "./database.ts";
import type { Segment } from "./folder.ts";
import type { Reader } from "./reader.ts";
import { TABLES } from "./schema.ts";
import type { Segments } from "./segments.ts";

export interface Repair {
  /** The damaged files, which are kept in the buffer's damaged/ folder. */
  files: string[];
  /** Rows that went with them, by view. */
  lost: Record<string, number>;
}

async function countOf(connection: DuckDBConnection, rows: string): Promise<number> {
  return (await rowsOf<{ n: number }>(await connection.run(`SELECT count(*) AS n FROM ${rows}`)))[0].n;
}

/** Removes the trajectories that meet `where`, and returns how many. */
export function prune(segments: Segments, reader: Reader, where: string, params: Params): Promise<number> {
  const { folder } = segments;
  return folder.writing(() =>
    reader.session(async (connection) => {
      const select = `SELECT id FROM trajectories WHERE (${where}\n)`;
      await reader.check(connection, select);
      await bind(await connection.prepare(`CREATE TEMP TABLE doomed AS ${select}`), params).run();
      const count = await countOf(connection, "doomed");
      if (count === 0) return 0;
      const manifest = folder.manifest();
      for (const table of ["episodes", "summaries"] as const) {
        const kept: Segment[] = [];
        for (const segment of manifest.tables[table]) {
          const hits = await countOf(connection, `${segments.source([segment])} WHERE id IN (FROM doomed)`);
          if (hits === 0) kept.push(segment);
          else if (hits < segment.rows) {
            const rest = await segments.rewrite(connection, table, [segment], "id NOT IN (FROM doomed)");
            kept.push({ ...rest, weight: Math.ceil((segment.weight * rest.rows) / segment.rows) });
          }
        }
        manifest.tables[table] = kept;
      }
      await folder.commit({ ...manifest, prunes: manifest.prunes + 1 });
      return count;
    }),
  );
}

/** Checks every segment, sets the damaged ones aside, and rebuilds the summaries from the episodes that remain. */
export function pruneDamaged(segments: Segments): Promise<Repair> {
  const { folder, database } = segments;
  const repair = async (connection: DuckDBConnection): Promise<Repair> => {
    const manifest = folder.manifest();
    const { tables } = manifest;
    const summaryWeight = tables.summaries.reduce((sum, { weight }) => sum + weight, 0);
    const weightPerRow = summaryWeight / tables.summaries.reduce((sum, { rows }) => sum + rows, 0);
    const [files, lost] = [new Set<string>(), {} as Repair["lost"]];
    for (const table of TABLES) {
      for (const segment of tables[table]) {
        if (!(await segments.damageOf(segment))) continue;
        files.add(segment.file);
        const view = table === "episodes" ? "trajectories" : table;
        if (table !== "summaries") lost[view] = (lost[view] ?? 0) + segment.rows;
      }
      tables[table] = tables[table].filter(({ file }) => !files.has(file));
    }
    if (files.size === 0) return { files: [], lost };
    tables.summaries = [];
    for (const segment of tables.episodes) {
      const summary = await segments.rewrite(connection, "summaries", [segment]);
      tables.summaries.push({ ...summary, weight: Math.ceil(weightPerRow * summary.rows) });
    }
    await mkdir(join(folder.path, "damaged"), { recursive: true });
    for (const file of files) {
      const path = segments.pathOf({ file });
      if (existsSync(path)) await rename(path, join(folder.path, "damaged", file));
    }
    await folder.commit({ ...manifest, prunes: manifest.prunes + 1 });
    return { files: [...files], lost };
  };
  return folder.writing(() => folder.leased(() => connected(database, repair)));
}
