/** Writes groups as the shards of a format, and counts what went in. */
import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { carriesLoss } from "../../buffer/codec.ts";
import { fileHash } from "../../core/files.ts";
import type { Group } from "../groups.ts";
import { type Reach, type Row, reaches, rowsOf } from "../rows.ts";
import type { Format, Unit } from "./format.ts";

export interface Written {
  counts: { groups: number; episodes: number; rows: number; tokens: number; lossTokens: number };
  /** Sampled turns of exported episodes whose constraint or temperature the format cannot reproduce. */
  turnsLeftOut: number;
  files: { name: string; sha256: string }[];
}

/** About how many tokens are in memory at a time. */
const CHUNK_TOKENS = 2e5;

/** For text, the tokens that the last request and its reply had, or a quarter of their characters. */
function tokensOf({ rows, episodes }: Unit): number {
  if (rows.length > 0) return rows.reduce((sum, { ids }) => sum + ids.length, 0);
  return episodes.reduce((sum, { trajectory }) => {
    const { promptTokens, completionTokens, messages = [], text = "" } = trajectory.turns.at(-1) ?? {};
    const characters = messages.reduce((length, { content }) => length + content.length, text.length);
    return sum + (promptTokens == null ? Math.ceil(characters / 4) : promptTokens + (completionTokens ?? 0));
  }, 0);
}

/** A shard ends before the group that would take it over `shardTokens`; a larger group has one to itself. */
export async function writeShards(
  groups: AsyncIterable<Group> | Iterable<Group>,
  format: Format,
  reach: Reach,
  pathOf: (shard: number) => string,
  shardTokens = Number.POSITIVE_INFINITY,
): Promise<Written> {
  const written: Written = {
    counts: { groups: 0, episodes: 0, rows: 0, tokens: 0, lossTokens: 0 },
    turnsLeftOut: 0,
    files: [],
  };
  const { counts } = written;

  async function* allUnits(): AsyncGenerator<Unit> {
    for await (const group of groups) {
      const rows: Row[] = [];
      for (const episode of format.holds === "text" ? [] : group.episodes) {
        rows.push(...rowsOf(episode, reach));
        for (const turn of episode.trajectory.turns)
          if (carriesLoss(turn) && !reaches(reach, turn)) written.turnsLeftOut++;
      }
      counts.groups++;
      counts.episodes += group.episodes.length;
      counts.rows += rows.length;
      for (const { ids, lossTokens } of rows) {
        counts.tokens += ids.length;
        counts.lossTokens += lossTokens;
      }
      yield { ...group, rows };
    }
  }

  const units = allUnits();
  let next = await units.next();
  async function* shard(): AsyncGenerator<Unit[]> {
    let [chunk, held, total]: [Unit[], number, number] = [[], 0, 0];
    for (; !next.done; next = await units.next()) {
      const tokens = Math.max(1, tokensOf(next.value));
      if (total > 0 && total + tokens > shardTokens) break;
      chunk.push(next.value);
      [held, total] = [held + tokens, total + tokens];
      if (held < CHUNK_TOKENS) continue;
      yield chunk;
      [chunk, held] = [[], 0];
    }
    if (chunk.length > 0) yield chunk;
  }

  try {
    for (let index = 0; !next.done; index++) {
      const path = pathOf(index);
      await format.write(path, shard());
      const names = format.extension ? [""] : (await readdir(path)).sort();
      for (const name of names) {
        written.files.push({
          name: name ? `${basename(path)}/${name}` : basename(path),
          sha256: await fileHash(join(path, name)),
        });
      }
    }
  } finally {
    await units.return(undefined);
  }
  return written;
}
