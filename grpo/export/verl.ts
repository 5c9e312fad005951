/** The tensors of verl's `DataProto`, as Parquet. Prompts are padded left and responses right, with id 0. */
import { api } from "../../buffer/duckdb.ts";
import { writeParquet } from "../../buffer/parquet.ts";
import { InputError } from "../../core/errors.ts";
import type { Row } from "../rows.ts";
import { type Format, labelsOf, startOf, type Unit } from "./format.ts";
import { LABELS } from "./native.ts";

const { FLOAT, INTEGER, LIST, VARCHAR } = api;

/** A file is padded to its longest row, so it is held in memory whole, here and in verl. */
const MAX_TOKENS = 30e6;

const [INTEGERS, FLOATS] = [LIST(INTEGER), LIST(FLOAT)];
const COLUMNS = {
  prompts: INTEGERS,
  responses: INTEGERS,
  response_mask: INTEGERS,
  input_ids: INTEGERS,
  attention_mask: INTEGERS,
  position_ids: INTEGERS,
  rollout_log_probs: FLOATS,
  rm_scores: FLOATS,
  advantages: FLOATS,
  uid: VARCHAR,
  ...LABELS,
};

function recordOf(unit: Unit, row: Row, promptWidth: number, responseWidth: number): object {
  const { ids, mask, logprobs, episode } = row;
  const left = promptWidth - startOf(row);
  const placed = <A extends Int32Array | Float32Array>(
    Type: new (length: number) => A,
    values: ArrayLike<number>,
  ): A => {
    const padded = new Type(promptWidth + responseWidth);
    padded.set(values, left);
    return padded;
  };
  const inputIds = placed(Int32Array, ids);
  const responseMask = placed(Int32Array, mask).subarray(promptWidth);
  const scores = new Float32Array(responseWidth);
  scores[ids.length - startOf(row) - 1] = episode.trajectory.reward as number;
  return {
    prompts: inputIds.subarray(0, promptWidth),
    responses: inputIds.subarray(promptWidth),
    response_mask: responseMask,
    input_ids: inputIds,
    attention_mask: placed(Int32Array, []).fill(1, left, left + ids.length),
    position_ids: inputIds.map((_, at) => Math.max(0, at - left)),
    rollout_log_probs: placed(Float32Array, logprobs).subarray(promptWidth),
    rm_scores: scores,
    advantages: Float32Array.from(responseMask, (on) => (on ? episode.advantage : 0)),
    uid: unit.id,
    ...labelsOf(unit, episode),
  };
}

export const verl: Format = {
  extension: ".parquet",
  holds: "plain",
  async write(path, chunks) {
    const held: Unit[][] = [];
    let [count, promptWidth, responseWidth] = [0, 0, 0];
    for await (const units of chunks) {
      held.push(units);
      for (const row of units.flatMap(({ rows }) => rows)) {
        promptWidth = Math.max(promptWidth, startOf(row));
        responseWidth = Math.max(responseWidth, row.ids.length - startOf(row));
        count++;
      }
      if (count * (promptWidth + responseWidth) > MAX_TOKENS) {
        throw new InputError(
          `A verl file holds at most ${MAX_TOKENS} tokens with its padding. Export to a folder with a lower --shard-tokens.`,
        );
      }
    }
    async function* pages(): AsyncGenerator<object[]> {
      for (const units of held)
        yield units.flatMap((unit) =>
          unit.rows.map((row) => recordOf(unit, row, promptWidth, responseWidth)),
        );
    }
    await writeParquet(path, COLUMNS, pages());
  },
};
