/** A candidate's episodes beside the incumbent's, and what the gate needs in order to run them. */
import { groupBy } from "../../core/lists.ts";
import type { Trajectory } from "../../core/types.ts";
import type { Harness } from "../harness.ts";
import { tokensOf, withoutRequests } from "../run.ts";
import type { HarnessSet } from "../variants.ts";
import { meanOf } from "./paired-test.ts";
import type { GateSettings } from "./settings.ts";

/** What evolution hands to the gate. */
export interface Proposal {
  harness: Harness;
  /** The train tasks that it should fix. */
  fixes: string[];
  /** Whether the edit did anything in this episode. */
  fired(trajectory: Trajectory): boolean;
}

export interface Slot {
  taskId: string;
  sample: number;
}

/** Episodes come back in the order asked for. */
export interface Arena {
  cycle: number;
  settings: GateSettings;
  /** The highest possible reward less the lowest. */
  span: number;
  /** Validation task ids, in an order drawn beforehand. */
  validation: string[];
  /** The incumbent's episodes. They are stored, so all its challengers share them. */
  hold(slots: Slot[]): Promise<Trajectory[]>;
  /** Runs a harness with the task and seed of each twin, replaying the twin while requests are the same. */
  challenge(harness: HarnessSet, twins: Trajectory[]): Promise<Trajectory[]>;
}

export interface Pair {
  ours: Trajectory;
  theirs: Trajectory;
}

export function slotsOf(taskIds: string[], samples: number): Slot[] {
  return taskIds.flatMap((taskId) => Array.from({ length: samples }, (_, sample) => ({ taskId, sample })));
}

/** Pairs are run about this many at a time: fewer waste less at the end, more run side by side. */
const ROUND_PAIRS = 12;

/** The incumbent's episodes on the validation tasks that follow the first `pairs` pairs. */
export function nextRound(
  { validation, settings: { repeats }, hold }: Arena,
  pairs: number,
): Promise<Trajectory[]> {
  const start = pairs / repeats;
  return hold(slotsOf(validation.slice(start, start + Math.ceil(ROUND_PAIRS / repeats)), repeats));
}

export function hasRunAll({ validation, settings }: Arena, pairs: number): boolean {
  return pairs >= validation.length * settings.repeats;
}

export const byTask = (pairs: Pair[]): Pair[][] => [...groupBy(pairs, ({ ours }) => ours.taskId).values()];

/**
 * Each task's mean gain, as a share of the reward's span. An error under the incumbent leaves the pair
 * out; one under the candidate alone counts as the worst loss, so that crashing never helps.
 */
export function gains(pairs: Pair[], span: number): number[] {
  const scored = pairs.filter(({ theirs }) => theirs.reward !== null);
  return byTask(scored).map((task) =>
    meanOf(
      task.map(({ ours, theirs }) =>
        ours.reward === null ? -1 : (ours.reward - (theirs.reward as number)) / span,
      ),
    ),
  );
}

/** The candidate's tokens over the incumbent's, less one. */
export function extraTokens(pairs: Pair[]): number {
  const total = (side: keyof Pair): number => meanOf(pairs.map((pair) => tokensOf(pair[side])));
  return total("ours") / total("theirs") - 1 || 0;
}

/** One candidate's way through the gate. */
export class Trial {
  /** The pairs that the rule decides on. */
  readonly pairs: Pair[] = [];
  /** Every episode that it ran, screening and retests included. */
  readonly episodes: Trajectory[] = [];
  verdict: { passed: boolean; stage: "screen" | "gate"; reason: string } | null = null;

  constructor(
    readonly arena: Arena,
    readonly proposal: Proposal,
    /** The incumbent with the edit in place. Screening may narrow where it applies. */
    public harness: HarnessSet,
  ) {}

  async run(twins: Trajectory[]): Promise<Pair[]> {
    const ours = (await this.arena.challenge(this.harness, twins)).map(withoutRequests);
    // Where a router keeps a task with its variant, the candidate's episode is the incumbent's.
    this.episodes.push(...ours.filter(({ id }, i) => id !== twins[i].id));
    return twins.map((theirs, i) => ({ ours: ours[i], theirs: withoutRequests(theirs) }));
  }

  pass(reason: string): void {
    this.verdict = { passed: true, stage: "gate", reason };
  }

  fail(reason: string, stage: "screen" | "gate" = "gate"): void {
    this.verdict = { passed: false, stage, reason };
  }
}

/** Settles trials, and passes one at most. `batch` is this cycle's collected episodes. */
export type Rule = (arena: Arena, trials: Trial[], batch: Trajectory[]) => Promise<void>;

export const signed = (value: number): string => `${value < 0 ? "" : "+"}${value.toFixed(2)}`;

export function describeGain(pairs: Pair[], span: number, split = "validation"): string {
  const values = gains(pairs, span);
  return `${signed(span * meanOf(values) || 0)} reward on ${values.length} ${split} tasks`;
}
