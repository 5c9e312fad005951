/** GRPO's advantages, as SQL over the buffer. Trainers and exports all read this one view. */
import { literal } from "../buffer/views.ts";
import { InputError } from "../core/errors.ts";

export interface AdvantageOptions {
  /** How many cycles train, counted back from the buffer's highest. */
  window: number;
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

export function advantagesView({ window, tokenizer, groupBy, scale }: AdvantageOptions): string {
  if (!Number.isInteger(window) || window < 1) {
    throw new InputError(`The window must be a whole number of cycles from 1, not ${window}`);
  }
  const keys = ["task_id"];
  if (groupBy === "task-and-harness") keys.push("harness_version");
  if (tokenizer === null) keys.push("tokenizer");
  const key = keys.join(", ");
  // Sums run over sorted lists: a parallel sum adds in another order each time, and rounds differently.
  return `WITH episodes AS MATERIALIZED (
  SELECT id, task_id, cycle, origin, harness_version, model_version, tokenizer, reward FROM trajectories
  WHERE split = 'train' AND trainable AND reward IS NOT NULL
    AND tokenizer ${tokenizer === null ? "IS NOT NULL" : `= ${literal(tokenizer)}`}
    AND cycle > (SELECT max(cycle) - ${window} FROM trajectories)),
statistics AS (
  SELECT ${key}, ${keys.length === 1 ? key : `to_json([${key}])::VARCHAR`} AS group_id,
    list_sort(list(reward)) AS rewards, count(*) AS group_size,
    count(DISTINCT harness_version) AS group_harnesses, ${EQUAL} AS equal,
    list_avg(rewards) AS mean, ${scale === "std" ? "list_stddev_samp(rewards) + 1e-6" : "1"} AS spread
  FROM episodes GROUP BY ${key})
SELECT id AS trajectory_id, task_id, group_id, cycle, origin, harness_version, model_version, reward,
  if(equal, 0, (reward - mean) / spread) AS advantage, group_size, group_harnesses
FROM episodes JOIN statistics USING (${key})`;
}
