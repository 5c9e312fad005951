/** AHE's rule: the first candidate ships unchecked, and the next cycle's batch may undo it. */
import { groupBy } from "../../../core/lists.ts";
import type { Trajectory } from "../../../core/types.ts";
import { meanOf } from "../paired-test.ts";
import type { Rule } from "../trial.ts";

export const shipThenRollBack: Rule = async (_, [first]) =>
  first.pass("it ships unchecked until the next batch");

/** The change in mean reward from one batch to the next, on the tasks that both scored. */
export function changeBetween(before: Trajectory[], after: Trajectory[]): number {
  const [earlier, later] = [before, after].map((batch) => groupBy(batch, ({ taskId }) => taskId));
  const mean = (episodes: Trajectory[] = []): number =>
    meanOf(episodes.flatMap(({ reward }) => reward ?? []));
  const changes = [...later].map(([id, episodes]) => mean(episodes) - mean(earlier.get(id)));
  return meanOf(changes.filter(Number.isFinite)) || 0;
}
