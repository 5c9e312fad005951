/** The seesaw under noise: a task that seems to regress is retested, and counts only if it always does. */
import { byTask, type Pair, type Trial } from "./trial.ts";

/** Fresh pairs that must all regress. On a task that each side solves half the time, 1 in 256 would. */
const RETESTS = 4;

const regressed = ({ ours, theirs }: Pair): boolean => theirs.success === true && ours.success !== true;

/** The ids of the tasks, among those that the trial has seen, whose regression holds up. */
export async function confirmedRegressions(trial: Trial): Promise<string[]> {
  const { arena } = trial;
  let suspects = byTask(trial.pairs)
    .filter((task) => task.every(regressed))
    .map(([{ ours }]) => ours.taskId);
  for (let i = 0; i < RETESTS && suspects.length > arena.settings.regressions; i++) {
    const twins = await arena.hold(
      suspects.map((taskId) => ({ taskId, sample: arena.settings.repeats + i })),
    );
    const pairs = await trial.run(twins.filter(({ success }) => success));
    suspects = pairs.filter(regressed).map(({ ours }) => ours.taskId);
  }
  return suspects.length > arena.settings.regressions ? suspects : [];
}
