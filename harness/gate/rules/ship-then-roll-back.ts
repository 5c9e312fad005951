/** AHE's rule: the first candidate ships unchecked, and the next cycle's batch may undo it. */
import type { Trajectory } from "../../../core/types.ts";
import { meanOf } from "../paired-test.ts";
import type { Rule } from "../trial.ts";

export const shipThenRollBack: Rule = async (_, [first]) =>
  first.pass("it ships unchecked until the next batch");

/** The change in mean reward from one batch to the next, on the tasks that both scored. */
export function changeBetween(before: Trajectory[], after: Trajectory[]): number {
  const meanOn = (batch: Trajectory[], id: string): number =>
    meanOf(batch.flatMap(({ taskId, reward }) => (taskId === id ? (reward ?? []) : [])));
  const changes = [...new Set(after.map(({ taskId }) => taskId))].map(
    (id) => meanOn(after, id) - meanOn(before, id),
  );
  return meanOf(changes.filter(Number.isFinite)) || 0;
}
