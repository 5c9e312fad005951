/** Which episodes an export holds, and why each of the others is left out. */
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import { CARRIES_LOSS } from "../../buffer/codec.ts";
import { literal } from "../../buffer/views.ts";
import { InputError } from "../../core/errors.ts";
import { advantagesOf, inWindow, isFresh } from "../advantages.ts";
import type { Reach } from "../rows.ts";
import type { TrainSettings } from "../settings.ts";
import type { Format } from "./format.ts";

export interface Selection extends Pick<TrainSettings, "groupBy" | "scale" | "maxAge"> {
  /** The last cycles, or null for all. `cycles` takes its place. */
  window: number | null;
  cycles?: [first: number, last: number];
  harnessVersion?: string;
  modelVersion?: string;
  /** A SQL condition on the `trajectories` view. */
  where?: string;
  tokenizer?: string;
  /** Keeps the groups whose rewards are all equal. */
  keepEqual?: boolean;
}

export interface Chosen {
  /** Gives trajectory_id, group_id and advantage. Group statistics cover the chosen episodes only. */
  sql: string;
  tokenizer: string | null;
  reach: Reach;
  episodes: number;
  /** Episodes by reason. */
  leftOut: Record<string, number>;
}

function scopeOf({ window, cycles, harnessVersion, modelVersion, where }: Selection): string {
  const conditions = [
    cycles
      ? `cycle BETWEEN ${Number(cycles[0])} AND ${Number(cycles[1])}`
      : window === null
        ? "true"
        : inWindow(window),
    harnessVersion === undefined ? "true" : `harness_version = ${literal(harnessVersion)}`,
    modelVersion === undefined ? "true" : `model_version = ${literal(modelVersion)}`,
    // As a query of its own, so that no bracket in it can reach the conditions beside it.
    where === undefined
      ? "true"
      : `id IN (FROM query(${literal(`SELECT id FROM trajectories WHERE ${where}`)}))`,
  ];
  return conditions.join(" AND ");
}

/** The one asked for, else the only one, else the one that the campaign's policy sampled with. */
async function tokenizerOf(buffer: ReplayBuffer, scope: string, asked?: string): Promise<string | null> {
  if (asked !== undefined) return asked;
  const found = await buffer.query<{ tokenizer: string; own: boolean }>(
    `SELECT tokenizer, bool_or(origin <> 'import') AS own FROM trajectories
     WHERE ${scope} AND split = 'train' AND trainable AND tokenizer IS NOT NULL GROUP BY ALL ORDER BY ALL`,
  );
  const fitting = found.some(({ own }) => own) ? found.filter(({ own }) => own) : found;
  if (fitting.length <= 1) return fitting[0]?.tokenizer ?? null;
  const names = fitting.map(({ tokenizer }) => tokenizer).join(", ");
  throw new InputError(
    `The episodes have the tokenizers ${names}, which cannot be mixed. Choose one with --tokenizer.`,
  );
}

export const UNREACHABLE = "a constraint or temperature that the format cannot reproduce";

/** Not from the `turns` view, which would read their tokens too. */
const LOSS_TURNS = `(SELECT id, coalesce(s.temperature, 1) AS temperature, s."constraint" IS NULL AS free
  FROM (SELECT id, unnest(steps) AS s FROM _episodes) WHERE ${CARRIES_LOSS})`;

async function reachOf(
  buffer: ReplayBuffer,
  { holds }: Format,
  scope: string,
  compile: Reach["compile"],
): Promise<Reach> {
  if (holds !== "plain") return holds === "cold" ? { temperature: 1 } : { compile };
  const [commonest] = await buffer.query<{ temperature: number }>(
    `SELECT temperature FROM ${LOSS_TURNS}
     WHERE free AND id IN (SELECT id FROM trajectories WHERE ${scope} AND split = 'train')
     GROUP BY ALL ORDER BY count(*) DESC, 1 LIMIT 1`,
  );
  return { temperature: commonest?.temperature ?? 1 };
}

/** `masks` gives the way to compile constraints for a tokenizer, where there is one. */
export async function choose(
  buffer: ReplayBuffer,
  format: Format,
  selection: Selection,
  masks: (tokenizer: string) => Promise<Reach["compile"]>,
): Promise<Chosen> {
  // On its own, a mistake in the condition is shown in the user's words.
  if (selection.where !== undefined)
    await buffer.query(`SELECT id FROM trajectories WHERE ${selection.where}\nLIMIT 0`);
  const scope = scopeOf(selection);
  const needs: Record<string, string> = {
    "validation or test split": "split = 'train'",
    "no reward": "reward IS NOT NULL",
    "older than maxAge": isFresh(selection.maxAge),
  };
  let [tokenizer, reach]: [string | null, Reach] = [null, {}];
  if (format.holds === "text") {
    needs["a replayed copy, or no turn"] = "id IN (SELECT trajectory_id FROM turns WHERE NOT replayed)";
  } else {
    tokenizer = await tokenizerOf(buffer, scope, selection.tokenizer);
    reach = await reachOf(
      buffer,
      format,
      scope,
      format.holds === "masked" && tokenizer ? await masks(tokenizer) : undefined,
    );
    needs["no sampled token ids and log-probs"] = "trainable";
    needs["another or an unknown tokenizer"] =
      tokenizer === null ? "false" : `tokenizer = ${literal(tokenizer)}`;
    const reachable =
      reach.temperature === undefined ? "free" : `free AND temperature = ${reach.temperature}::DOUBLE`;
    // The condition reads every turn each time that it is used, so it is left out where it would change nothing.
    if (
      !reach.compile &&
      (await buffer.query(`SELECT 1 FROM ${LOSS_TURNS} WHERE NOT (${reachable}) LIMIT 1`)).length > 0
    ) {
      needs[UNREACHABLE] = `id IN (SELECT id FROM ${LOSS_TURNS} WHERE ${reachable})`;
    }
  }
  const all = advantagesOf([scope, ...Object.values(needs)].join(" AND "), selection);
  const signal = selection.keepEqual ? "" : "QUALIFY bool_or(advantage <> 0) OVER (PARTITION BY group_id)";
  const sql = `SELECT trajectory_id, group_id, advantage FROM (${all}) ${signal}`;
  const cases = Object.entries(needs).map(
    ([reason, test]) => `WHEN (${test}) IS NOT TRUE THEN ${literal(reason)}`,
  );
  const counts = await buffer.query<{ reason: string; episodes: number }>(
    `SELECT CASE ${cases.join(" ")} ELSE '' END AS reason, count(*) AS episodes FROM trajectories WHERE ${scope} GROUP BY ALL ORDER BY ALL`,
  );
  const [{ kept }] = await buffer.query<{ kept: number }>(`SELECT count(*) AS kept FROM (${sql})`);
  const lost = counts.map(({ reason, episodes }): [string, number] =>
    reason ? [reason, episodes] : ["equal rewards in the group", episodes - kept],
  );
  return {
    sql,
    tokenizer,
    reach,
    episodes: kept,
    leftOut: Object.fromEntries(lost.filter(([, episodes]) => episodes > 0)),
  };
}
