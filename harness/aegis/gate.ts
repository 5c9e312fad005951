/** The gate: two agents on the same validation tasks, until the paired test is settled. */
import type { Trajectory } from "../../core/types.ts";
import type { Task } from "../../tasks/environment.ts";
import { pairedTest, type TestResult } from "./paired-test.ts";

/** Runs one agent once on each task, and gives the episodes in the order of the tasks. */
export type Contestant = (tasks: Task[]) => Promise<Trajectory[]>;

/** Pairs are run this many at a time, and enter the test one by one in the order given. */
const ROUND = 24;

/** Tests whether `challenger` is better. Each task gives one pair; a pair with an error is left out. */
export async function race(
  challenger: Contestant,
  holder: Contestant,
  tasks: Task[],
  alpha: number,
): Promise<TestResult> {
  const differences: number[] = [];
  let result = pairedTest(differences, alpha);
  for (let start = 0; start < tasks.length && result.verdict === "open"; start += ROUND) {
    const round = tasks.slice(start, start + ROUND);
    const [ours, theirs] = await Promise.all([challenger(round), holder(round)]);
    for (const [i, { reward }] of ours.entries()) {
      const other = theirs[i].reward;
      if (reward !== null && other !== null) differences.push(reward - other);
    }
    result = pairedTest(differences, alpha);
  }
  return result;
}

export function describeEffect(effect: number, pairs: number): string {
  return `${effect < 0 ? "" : "+"}${effect.toFixed(2)} reward on ${pairs} validation pairs`;
}
