/** The gate: screens proposals on train tasks, then lets a rule decide which one, if any, ships. */
import type { Decision, Trajectory } from "../../core/types.ts";
import type { Harness } from "../harness.ts";
import { type HarnessSet, rerouted } from "../variants.ts";
import { isolate, type Records } from "./isolate.ts";
import { interval, meanOf } from "./paired-test.ts";
import { paired, testSettings } from "./rules/paired.ts";
import { seesaw } from "./rules/seesaw.ts";
import { shipThenRollBack } from "./rules/ship-then-roll-back.ts";
import { twoSplits } from "./rules/two-splits.ts";
import { screen } from "./screen.ts";
import type { GateSettings } from "./settings.ts";
import { type Arena, gains, type Proposal, type Rule, Trial } from "./trial.ts";

const RULES: Record<GateSettings["rule"], Rule> = {
  paired,
  seesaw,
  "two-splits": twoSplits,
  "ship-then-roll-back": shipThenRollBack,
};

/** The reason of a candidate that was left undecided. It is worth proposing again. */
export const OUTRUN = "another candidate shipped first";

export interface Contest {
  incumbent: HarnessSet;
  /** The variant that the proposals edit. */
  parent: Harness;
  /** The parent's scored episodes of this cycle's batch. */
  batch: Trajectory[];
  records: Records;
}

export interface Ruling {
  /** What would be served if it shipped. */
  harness: HarnessSet;
  decision: Decision;
}

function rulingOf(trial: Trial, racers: number): Ruling {
  const { arena, pairs, harness } = trial;
  const values = gains(pairs, arena.span);
  const [low, high] = interval(values, testSettings(arena, racers));
  const scaled = (value: number): number | null => (values.length > 0 ? value * arena.span : null);
  const turns = trial.episodes
    .filter(({ cycle }) => cycle === arena.cycle)
    .flatMap((episode) => episode.turns);
  const callsSaved = turns.filter(({ replayed }) => replayed).length;
  const { passed, stage, reason } = trial.verdict ?? {
    passed: false,
    stage: "gate",
    reason: OUTRUN,
  };
  const decision: Decision = {
    shipped: passed,
    stage,
    reason,
    pairs: pairs.length,
    pairIds: JSON.stringify(pairs.map(({ ours, theirs }) => [ours.id, theirs.id])),
    effect: scaled(meanOf(values)),
    effectLow: scaled(low),
    effectHigh: scaled(high),
    callsSpent: turns.length - callsSaved,
    callsSaved,
  };
  return { harness, decision };
}

/** One ruling for each proposal, in their order. */
export async function gate(arena: Arena, contest: Contest, proposals: Proposal[]): Promise<Ruling[]> {
  const { incumbent, parent, batch, records } = contest;
  const { rule, variants } = arena.settings;
  const trials = proposals.map((proposal) => {
    const edited = rerouted(incumbent, (variant) =>
      variant.version === parent.version ? proposal.harness : variant,
    );
    return new Trial(arena, proposal, edited);
  });
  await Promise.all(
    trials.map((trial) => (variants > 1 ? isolate(trial, incumbent, batch, records) : screen(trial, batch))),
  );
  const racers = trials.filter(({ verdict }) => !verdict);
  if (racers.length > 0) await RULES[rule](arena, racers, batch);
  return trials.map((trial) => rulingOf(trial, racers.length));
}
