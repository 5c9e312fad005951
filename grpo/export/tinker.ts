/** The fields of Tinker's `Datum`, a row a line: shifted by one, and masked with a zero advantage. */
import { jsonLines, labelsOf } from "./format.ts";

export const tinker = jsonLines("cold", (unit) =>
  unit.rows.map(({ ids, mask, logprobs, episode }) => ({
    model_input: Array.from(ids.subarray(0, -1)),
    target_tokens: Array.from(ids.subarray(1)),
    logprobs: Array.from(logprobs.subarray(1)),
    advantages: Array.from(mask.subarray(1), (on) => (on ? episode.advantage : 0)),
    ...labelsOf(unit, episode),
  })),
);
