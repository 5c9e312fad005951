/** Merges small segments into larger ones, so that a row is rewritten a few times and then left alone. */
import { connected } from "./database.ts";
import type { Segment } from "./folder.ts";
import type { Table } from "./schema.ts";
import type { Segments } from "./segments.ts";

const FAN_IN = 16;
const MAX_FILES = 256;

/** A segment of this weight is never merged again; twice this bounds the rows that a merge holds in memory. */
export const FULL_WEIGHT = 32 * 2 ** 20;

/** The segments to merge next: a tier of like weight, once it has FAN_IN files or fills a segment. */
export function nextMerge(segments: Segment[]): Segment[] | null {
  const tiers = new Map<number, Segment[]>();
  for (const segment of segments.filter(({ weight }) => weight < FULL_WEIGHT)) {
    const tier = Math.floor(Math.log(FULL_WEIGHT / segment.weight) / Math.log(FAN_IN));
    const peers = tiers.get(tier) ?? [];
    tiers.set(tier, peers);
    peers.push(segment);
  }
  for (const [, peers] of [...tiers].sort(([a], [b]) => b - a)) {
    let weight = 0;
    for (const [index, segment] of peers.entries()) {
      weight += segment.weight;
      if (weight >= FULL_WEIGHT || index + 1 === MAX_FILES) return peers.slice(0, index + 1);
    }
    if (peers.length >= FAN_IN) return peers;
  }
  return null;
}

/** Returns the merged segment, or null if another process replaced one of `parts` first. Needs a lease. */
export async function merge(segments: Segments, table: Table, parts: Segment[]): Promise<Segment | null> {
  const { folder, database } = segments;
  const merged = await connected(database, (connection) => segments.rewrite(connection, table, parts));
  const files = new Set(parts.map(({ file }) => file));
  await folder.retire(parts);
  return folder.writing(async () => {
    const manifest = folder.manifest();
    const kept = manifest.tables[table].filter(({ file }) => !files.has(file));
    if (manifest.tables[table].length - kept.length < parts.length) {
      await segments.discard([merged]);
      return null;
    }
    manifest.tables[table] = [...kept, merged];
    await folder.commit(manifest);
    return merged;
  });
}
