/** What TRL's `rollout_func` returns, a row a line. `env_mask` is 1 on the tokens that carry loss. */
import { jsonLines, labelsOf, startOf } from "./format.ts";

export const trl = jsonLines("plain", (unit) =>
  unit.rows.map((row) => ({
    prompt_ids: Array.from(row.ids.subarray(0, startOf(row))),
    completion_ids: Array.from(row.ids.subarray(startOf(row))),
    logprobs: Array.from(row.logprobs.subarray(startOf(row))),
    env_mask: Array.from(row.mask.subarray(startOf(row))),
    ...labelsOf(unit, row.episode),
  })),
);
