/** The default rule: candidates race on validation, and the first with a proven gain or saving ships. */
import { meanOf, pairedTest, provesAbove, type TestSettings } from "../paired-test.ts";
import { rounds } from "../race.ts";
import { confirmedRegressions } from "../regressions.ts";
import type { GateSettings } from "../settings.ts";
import {
  byTask,
  describeGain,
  extraTokens,
  gains,
  type Pair,
  type Rule,
  type Trial,
  tokensOf,
} from "../trial.ts";

/** An edit keeps the score if it provably loses less than this share of the reward's span. */
const MARGIN = 0.05;

const percent = (share: number): string => `${Math.round(100 * Math.abs(share))}%`;

export function testSettings(settings: GateSettings, candidates: number): TestSettings {
  return { ...settings, alpha: Math.min(settings.alpha, settings.cycleAlpha / candidates) };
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
  const gain = pairedTest(values, test);
  if (gain === "yes") return `it gained ${described}`;
  const extra = extraTokens(pairs);
  if (-extra < arena.settings.minSaving) return gain === "no" ? false : undefined;
  const keeps = pairedTest(values, { ...test, gain: MARGIN }, -MARGIN);
  if (keeps === "yes" && provesAbove(savings(pairs), 0, test.alpha, arena.settings.minSaving)) {
    return `it keeps the score (${described}) for ${percent(extra)} fewer tokens`;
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
  const test = testSettings(arena.settings, trials.length);
  const racing = (): Trial[] => trials.filter(({ verdict }) => !verdict);
  const unproven = (trial: Trial): void =>
    trial.fail(`no gain was proven: ${describeGain(trial.pairs, arena.span)}`);
  for await (const twins of rounds(arena)) {
    await Promise.all(racing().map(async (trial) => trial.pairs.push(...(await trial.run(twins)))));
    const lead = (trial: Trial): number => meanOf(gains(trial.pairs, arena.span));
    for (const trial of racing().sort((a, b) => lead(b) - lead(a))) {
      const reason = merit(trial, test);
      if (reason === false) unproven(trial);
      if (reason) await passUnlessBlocked(trial, reason);
      if (trial.verdict?.passed) return;
    }
    if (racing().length === 0) return;
  }
  racing().forEach(unproven);
};
