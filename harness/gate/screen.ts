/** Screening: before validation is spent on a candidate, it must fire and help on train tasks. */
import type { Trajectory } from "../../core/types.ts";
import { extraTokens, gains, type Pair, type Trial } from "./trial.ts";

/** Tasks are tried this many at a time, until one shows promise. */
const ROUND_TASKS = 4;
/** An edit that fired less often than this has not shown that it is useless. */
const ENOUGH_FIRINGS = 10;

/** Fails the trial unless the pairs show that the edit works, fires, and helps or saves somewhere. */
export function judgeScreen(trial: Trial, pairs: Pair[], last: boolean): boolean {
  const { settings, span } = trial.arena;
  const crashed = pairs.find(({ ours }) => ours.status === "error");
  const fired = pairs.filter(({ ours }) => trial.proposal.fired(ours));
  const helps = gains(fired, span).some((gain) => gain > 1e-9) || -extraTokens(pairs) >= settings.minSaving;
  if (crashed) trial.fail(`it failed on a train task: ${crashed.ours.feedback}`, "screen");
  else if (fired.length > 0 && (helps || (last && fired.length < ENOUGH_FIRINGS))) return true;
  else if (last) {
    trial.fail(
      `it ${fired.length > 0 ? "gained nothing" : "never fired"} on the train tasks that it should fix`,
      "screen",
    );
  }
  return false;
}

/** Runs the tasks that the proposal names, or any if it names none of the batch. */
export async function screen(trial: Trial, batch: Trajectory[]): Promise<void> {
  const all = new Set(batch.map(({ taskId }) => taskId));
  const named = [...new Set(trial.proposal.fixes)].filter((id) => all.has(id));
  const tasks = (named.length > 0 ? named : [...all]).slice(0, trial.arena.settings.screenTasks);
  const pairs: Pair[] = [];
  do {
    const round = tasks.splice(0, ROUND_TASKS);
    pairs.push(...(await trial.run(batch.filter(({ taskId }) => round.includes(taskId)))));
  } while (!judgeScreen(trial, pairs, tasks.length === 0) && !trial.verdict);
}
