/** GRPO's advantages, as SQL over the buffer. Trainers and exports all read this one view. */
import { literal, VERSIONED } from "../buffer/views.ts";
import { InputError } from "../core/errors.ts";

export interface AdvantageOptions {
  /** How many cycles train, counted back from the last that has a train episode. */
  window: number;
  /** The most model updates that an episode may be old. */
  maxAge?: number;
  /** Null takes every known tokenizer, each in groups of its own. */
  tokenizer: string | null;
  groupBy: "task" | "task-and-harness";
  scale: "std" | "none";
}

export const DEFAULT_ADVANTAGES: AdvantageOptions = {
  window: 4,
  tokenizer: null,
  groupBy: "task",
  scale: "std",
};

/** Rewards within one float32 step of each other differ only by rounding. */
const EQUAL = "rewards[-1] - rewards[1] <= 1e-12 + 1.2e-7 * greatest(abs(rewards[1]), abs(rewards[-1]))";

/** SQL conditions on a row of `trajectories`. */
export function inWindow(window: number): string {
  if (!Number.isInteger(window) || window < 1) {
    throw new InputError(`The window must be a whole number of cycles from 1, not ${window}`);
  }
  return `cycle > (SELECT max(cycle) - ${window} FROM trajectories WHERE split = 'train')`;
}

/** An episode's age is the number of updates served from its cycle on, in cycles that have finished. */
export function isFresh(maxAge: number | undefined): string {
  if (maxAge === undefined) return "true";
  const served = "SELECT cycle FROM updates WHERE served AND cycle <= (SELECT max(cycle) FROM cycles)";
  return `cycle > coalesce((${served} ORDER BY cycle DESC LIMIT 1 OFFSET ${Number(maxAge)}), -1)`;
}

export function advantagesView({ window, maxAge, tokenizer, ...settings }: AdvantageOptions): string {
  const known = `tokenizer ${tokenizer === null ? "IS NOT NULL" : `= ${literal(tokenizer)}`}`;
  const trains = `trainable AND ${known} AND ${inWindow(window)} AND ${isFresh(maxAge)}`;
  return advantagesOf(trains, settings, tokenizer === null);
}

/** The advantages of the scored train episodes that meet `condition`, among themselves. Two versions of a task never share a group. */
export function advantagesOf(
  condition: string,
  { groupBy, scale }: Pick<AdvantageOptions, "groupBy" | "scale">,
  byTokenizer = false,
): string {
  const keys = ["task_id"];
  if (groupBy === "task-and-harness") keys.push("harness_version");
  if (byTokenizer) keys.push("tokenizer");
  const key = keys.join(", ");
  const plainId = keys.length === 1 ? key : `to_json([${key}])::VARCHAR`;
  // Sums run over sorted lists: a parallel sum adds in another order each time, and rounds differently.
  return `WITH episodes AS MATERIALIZED (
  SELECT id, task_id, task_version, cycle, origin, harness_version, model_version, tokenizer, reward
  FROM ${VERSIONED}
  WHERE split = 'train' AND reward IS NOT NULL AND ${condition}),
statistics AS (
  SELECT ${key}, task_version,
    if(count(*) OVER (PARTITION BY ${key}) = 1, ${plainId}, to_json([${key}, task_version])::VARCHAR) AS group_id,
    list_sort(list(reward)) AS rewards, count(*) AS group_size,
    count(DISTINCT harness_version) AS group_harnesses, ${EQUAL} AS equal,
    list_avg(rewards) AS mean, ${scale === "std" ? "list_stddev_samp(rewards) + 1e-6" : "1"} AS spread
  FROM episodes GROUP BY ${key}, task_version)
SELECT id AS trajectory_id, task_id, group_id, cycle, origin, harness_version, model_version, reward,
  if(equal, 0, (reward - mean) / spread) AS advantage, group_size, group_harnesses
FROM episodes JOIN statistics USING (${key}, task_version)`;
}
