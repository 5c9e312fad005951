/**
 * An episode as training rows, for every trainer and export. Rows hold the recorded ids only. A turn joins
 * the row before it if that row is an exact prefix of its prompt, and otherwise starts a new one.
 */
import { carriesLoss, sharedLength } from "../buffer/codec.ts";
import type { Constraint, Turn } from "../core/types.ts";
import type { Allowed } from "../models/embedded/tokenizer.ts";
import type { Episode } from "./groups.ts";

export interface Row {
  episode: Episode;
  /** Up to the last token that carries loss. `mask` and `logprobs` have an entry for each. */
  ids: Int32Array;
  mask: Uint8Array;
  logprobs: Float32Array;
  /** How many entries of `mask` are 1. */
  lossTokens: number;
  temperature: number;
  /** By position, the tokens that a constraint allowed there. */
  allowed: Map<number, number[]>;
}

/** Which distributions a trainer can reproduce. */
export interface Reach {
  /** Without it, constrained turns carry no loss. */
  compile?: (constraint: Constraint) => Allowed | null;
  /** With it, turns at any other temperature carry no loss. */
  temperature?: number;
}

type Sampled = Turn & { promptIds: Int32Array; completionIds: Int32Array; logprobs: Float32Array };

const temperatureOf = (turn: Turn): number => turn.temperature ?? 1;

export function reaches({ compile, temperature }: Reach, turn: Turn): boolean {
  return (
    (!turn.constraint || compile !== undefined) &&
    (temperature ?? temperatureOf(turn)) === temperatureOf(turn)
  );
}

const lengthOf = ({ promptIds, completionIds }: Sampled): number => promptIds.length + completionIds.length;

function follows(turn: Sampled, before: Sampled): boolean {
  return (
    sharedLength(turn.promptIds, before) === lengthOf(before) && temperatureOf(turn) === temperatureOf(before)
  );
}

const BLOCK_BYTES = 1 << 16;
let [block, used] = [new ArrayBuffer(0), 0];

/** Zeroed arrays for a row. Short rows share a block, because an allocation is most of what one costs. */
function arraysOf(length: number): Pick<Row, "ids" | "logprobs" | "mask"> {
  const bytes = 4 * Math.ceil((9 * length) / 4);
  if (used + bytes > block.byteLength) [block, used] = [new ArrayBuffer(Math.max(bytes, BLOCK_BYTES)), 0];
  const at = used;
  used += bytes;
  return {
    ids: new Int32Array(block, at, length),
    logprobs: new Float32Array(block, at + 4 * length, length),
    mask: new Uint8Array(block, at + 8 * length, length),
  };
}

function rowOf(turns: Sampled[], episode: Episode, { compile }: Reach): Row {
  const last = turns[turns.length - 1];
  let { ids, logprobs, mask } = arraysOf(lengthOf(last));
  const allowed: Row["allowed"] = new Map();
  let lossTokens = 0;
  ids.set(last.promptIds);
  ids.set(last.completionIds, last.promptIds.length);
  for (const turn of turns) {
    let state = turn.constraint && compile?.(turn.constraint);
    for (let i = 0, at = turn.promptIds.length; i < turn.completionIds.length; i++, at++) {
      // A forced token was not sampled.
      if (state?.size !== 1) {
        mask[at] = 1;
        logprobs[at] = turn.logprobs[i];
        lossTokens++;
        if (state) allowed.set(at, [...state.keys()]);
      }
      state = state?.get(ids[at]);
    }
  }
  const end = mask.lastIndexOf(1) + 1;
  if (end < ids.length)
    [ids, mask, logprobs] = [ids.subarray(0, end), mask.subarray(0, end), logprobs.subarray(0, end)];
  return { episode, ids, mask, logprobs, lossTokens, temperature: temperatureOf(last), allowed };
}

export function rowsOf(episode: Episode, reach: Reach): Row[] {
  const runs: Sampled[][] = [];
  for (const turn of episode.trajectory.turns as Sampled[]) {
    if (!carriesLoss(turn) || !reaches(reach, turn)) continue;
    const run = runs.at(-1);
    if (run && follows(turn, run[run.length - 1])) run.push(turn);
    else runs.push([turn]);
  }
  return runs.map((run) => rowOf(run, episode, reach)).filter(({ lossTokens }) => lossTokens > 0);
}
