/** A campaign's test scores task by task, and what it had spent at each; and the curve of several seeds. */
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import { meanOf } from "../../harness/gate/paired-test.ts";
import { type Estimate, estimate } from "./statistics.ts";

export const METRICS = ["success", "reward"] as const;
export type Metric = (typeof METRICS)[number];
export type Scores = Record<Metric, Estimate>;

/** One measured cycle. An episode with an error counts as a failure. */
export interface Measurement {
  cycle: number;
  /** The policy tokens spent up to its end. */
  tokens: number;
  tasks: Map<string, Record<Metric, number>>;
}

/** By cycle, the policy's prompt and completion tokens: the gate's count, and those that measure or replay do not. */
export const SPENT = `SELECT cycle, coalesce(sum(prompt_tokens), 0) + coalesce(sum(completion_tokens), 0) AS tokens
  FROM turns WHERE origin IN ('collect', 'screen', 'gate') AND model IS NULL AND NOT replayed GROUP BY cycle`;

/** The policy tokens of the cycles up to `last`. */
export async function spentBy(buffer: ReplayBuffer, last: number): Promise<number> {
  const sql = `SELECT coalesce(sum(tokens), 0) AS tokens FROM (${SPENT}) WHERE cycle <= $last`;
  return (await buffer.query<{ tokens: number }>(sql, { last }))[0].tokens;
}

export async function measurementsOf(buffer: ReplayBuffer): Promise<Measurement[]> {
  const spent = await buffer.query<{ cycle: number; tokens: number }>(SPENT);
  // The cycle's mean tells what an error counted as: the lowest reward that the tasks can give.
  const rows = await buffer.query<{ cycle: number; task: string } & Record<Metric, number>>(
    `SELECT cycle, task_id AS task, coalesce(success, false)::INT AS success,
       coalesce(reward, (test_reward * count(*) OVER own - sum(reward) OVER own) / test_errors) AS reward
     FROM trajectories JOIN cycles USING (cycle) WHERE origin = 'measure' AND test_reward IS NOT NULL
     WINDOW own AS (PARTITION BY cycle) ORDER BY cycle, task_id`,
  );
  const measurements = new Map<number, Measurement>();
  for (const { cycle, task, ...scores } of rows) {
    if (!measurements.has(cycle)) {
      const tokens = spent.reduce((sum, row) => sum + (row.cycle <= cycle ? row.tokens : 0), 0);
      measurements.set(cycle, { cycle, tokens, tasks: new Map() });
    }
    measurements.get(cycle)?.tasks.set(task, scores);
  }
  return [...measurements.values()];
}

/** One row a measurement, on the tasks that they all have, and a range that holds every value. */
export function tableOf(measurements: Measurement[], metric: Metric): [number[][], [number, number]] {
  const ids = [...measurements[0].tasks.keys()].filter((id) =>
    measurements.every(({ tasks }) => tasks.has(id)),
  );
  const rows = measurements.map(({ tasks }) => ids.map((id) => tasks.get(id)?.[metric] as number));
  const values = rows.flat();
  return [rows, [values.reduce((a, b) => Math.min(a, b), 0), values.reduce((a, b) => Math.max(a, b), 1)]];
}

export const scoresBy = (score: (metric: Metric) => Estimate): Scores => ({
  success: score("success"),
  reward: score("reward"),
});

export interface CurvePoint extends Scores {
  cycle: number;
  /** The mean over the seeds of the policy tokens spent so far. */
  tokens: number;
}

/**
 * `seeds` holds the measurements of each. The curve has the cycles at which they all were measured, and ends with their
 * final scores: at the mean of their last cycles, which differ when they stop at a number of tokens.
 */
export function meanCurve(seeds: Measurement[][]): CurvePoint[] {
  const runs = seeds.filter((run) => run.length > 0);
  const finals = runs.map((run) => run[run.length - 1]);
  const shared = (runs[0] ?? [])
    .map(({ cycle }) => runs.flatMap((run) => run.find((other) => other.cycle === cycle) ?? []))
    .filter((point) => point.length === runs.length && point.some((one, i) => one !== finals[i]));
  return [...shared, ...(runs.length > 0 ? [finals] : [])].map((point) => ({
    cycle: meanOf(point.map(({ cycle }) => cycle)),
    tokens: meanOf(point.map(({ tokens }) => tokens)),
    ...scoresBy((metric) => estimate(...tableOf(point, metric))),
  }));
}
