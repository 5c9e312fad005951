/** What an export format is, and the writers that several share. */
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { Group } from "../groups.ts";
import type { Row } from "../rows.ts";

/** A group, with the rows of its episodes if the format is one of tokens. */
export interface Unit extends Group {
  rows: Row[];
}

export interface Format {
  /** Null for a format that is a folder with a file for each episode. */
  extension: string | null;
  /**
   * `masked` rows say their own temperature and allowed tokens. `plain` rows are unconstrained and at one
   * temperature, and `cold` ones at temperature 1. `text` needs no token ids.
   */
  holds: "masked" | "plain" | "cold" | "text";
  /** The units come a few hundred thousand tokens at a time. */
  write(path: string, chunks: AsyncIterable<Unit[]>): Promise<void>;
}

/** What every format says about the episode behind a row. */
export function labelsOf(group: Group, { trajectory, advantage }: Group["episodes"][number]) {
  return {
    reward: trajectory.reward as number,
    advantage,
    group_id: group.id,
    task_id: trajectory.taskId,
    trajectory_id: trajectory.id,
    harness_version: trajectory.harnessVersion,
    model_version: trajectory.modelVersion,
  };
}

/** Where the tokens that carry loss begin. All before is the prompt. */
export const startOf = ({ mask }: Row): number => mask.indexOf(1);

export function jsonLines(holds: Format["holds"], recordsOf: (unit: Unit) => object[]): Format {
  async function* lines(chunks: AsyncIterable<Unit[]>): AsyncGenerator<string> {
    for await (const units of chunks) {
      for (const unit of units)
        yield recordsOf(unit)
          .map((record) => `${JSON.stringify(record)}\n`)
          .join("");
    }
  }
  return {
    extension: ".jsonl",
    holds,
    write: (path, chunks) => pipeline(lines(chunks), createWriteStream(path)),
  };
}
