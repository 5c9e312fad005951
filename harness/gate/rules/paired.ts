/**
 * The default rule: candidates race on validation, and the first with a proven gain or saving ships.
 * After one round each, only the most promising runs, so the others cost nothing more if it wins.
 */
import type { Trajectory } from "../../../core/types.ts";
import { tokensOf } from "../../run.ts";
import { evidenceAbove, meanOf, pairedTest, type TestSettings } from "../paired-test.ts";
import { confirmedRegressions } from "../regressions.ts";
import {
  type Arena,
  byTask,
  describeGain,
  extraTokens,
  gains,
  hasRunAll,
  nextRound,
  type Pair,
  type Rule,
  type Trial,
} from "../trial.ts";

/** An edit keeps the score if it provably loses less than this share of the reward's span. */
const MARGIN = 0.05;

const percent = (share: number): string => `${Math.round(100 * Math.abs(share))}%`;

export function testSettings({ settings, validation }: Arena, candidates: number): TestSettings {
  // A chance of 1 promises nothing, so it need not be shared out.
  const alpha = Math.min(settings.alpha, settings.cycleAlpha < 1 ? settings.cycleAlpha / candidates : 1);
  return { ...settings, alpha, tasks: validation.length };
}

/** Each task's saving, from -1 to 1. */
function savings(pairs: Pair[]): number[] {
  return byTask(pairs).map((task) => {
    const [ours, theirs] = (["ours", "theirs"] as const).map((side) =>
      meanOf(task.map((pair) => tokensOf(pair[side]))),
    );
    return (theirs - ours) / Math.max(ours, theirs, 1);
  });
}

/** Why the candidate should ship; false if it should not; undefined if that is still open. */
function merit({ pairs, arena }: Trial, test: TestSettings): string | false | undefined {
  const values = gains(pairs, arena.span);
  const described = describeGain(pairs, arena.span);
  // Replay makes an edit that seldom fires cheap to try, and slow to show its worth: it gets more patience.
  const live = pairs.filter(
    ({ ours, theirs }) => ours.id !== theirs.id && ours.turns.some((turn) => !turn.replayed),
  ).length;
  const gain = pairedTest(values, { ...test, beta: (test.beta * (live + 1)) / (pairs.length + 1) });
  if (gain === "yes") return `it gained ${described}`;
  const extra = extraTokens(pairs);
  if (-extra < arena.settings.minSaving) return gain === "no" ? false : undefined;
  const keeps = pairedTest(values, { ...test, gain: MARGIN }, -MARGIN);
  if (keeps === "yes" && evidenceAbove(savings(pairs), 0, test).proven) {
    return `it saves ${percent(extra)} of the tokens at no loss: ${described}`;
  }
  return keeps === "no" ? false : undefined;
}

async function passUnlessBlocked(trial: Trial, reason: string): Promise<void> {
  const cap = trial.arena.settings.maxExtraTokens ?? Number.POSITIVE_INFINITY;
  const extra = extraTokens(trial.pairs);
  if (extra > cap)
    return trial.fail(`${reason}, but for ${percent(extra)} more tokens, over the cap of ${percent(cap)}`);
  const regressions = await confirmedRegressions(trial);
  if (regressions.length > 0)
    return trial.fail(`${reason}, but retests confirmed that it breaks ${regressions.join(", ")}`);
  trial.pass(reason);
}

export const paired: Rule = async (arena, trials) => {
  const test = testSettings(arena, trials.length);
  const promise = ({ pairs }: Trial): number => evidenceAbove(gains(pairs, arena.span), 0, test).promise;
  const advance = async (trial: Trial, twins: Trajectory[]): Promise<unknown> =>
    trial.pairs.push(...(await trial.run(twins)));
  const first = await nextRound(arena, 0);
  await Promise.all(trials.map((trial) => advance(trial, first)));
  for (let racing = trials; racing.length > 0; racing = racing.filter(({ verdict }) => !verdict)) {
    const leader = racing.reduce((best, trial) => (promise(trial) > promise(best) ? trial : best));
    const reason = merit(leader, test);
    if (reason) await passUnlessBlocked(leader, reason);
    else if (reason === false || hasRunAll(arena, leader.pairs.length)) {
      leader.fail(`no gain was proven: ${describeGain(leader.pairs, arena.span)}`);
    } else await advance(leader, await nextRound(arena, leader.pairs.length));
    if (leader.verdict?.passed) return;
  }
};
