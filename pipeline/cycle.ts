/** One cycle: collect, evolve, train, measure. Cycle 0 only measures. */
import type { CycleRecord } from "../core/types.ts";
import type { Campaign, RunOptions } from "./campaign.ts";
import { evolves, trains } from "./config.ts";
import { hasRun, once } from "./folder.ts";
import { takeOrder } from "./orders.ts";
import { pauseOf } from "./pause.ts";
import { BASE } from "./policy.ts";
import { collect } from "./steps/collect.ts";
import { evolve } from "./steps/evolve.ts";
import { measure } from "./steps/measure.ts";
import type { Step } from "./steps/step.ts";
import { train } from "./steps/train.ts";
import { recordUsage } from "./usage.ts";

export interface CycleOptions extends Pick<RunOptions, "isDone"> {
  /** The cycle that ends the run, and so is measured. */
  last: number;
  trainOnly?: boolean;
}

/** A cycle starts from the agent that the one before it left, or from the seed. */
function startOf({ seed }: Campaign, past: CycleRecord[]): CycleRecord {
  const { harnessVersion = seed.version, modelVersion = BASE, bestModelVersion = BASE } = past.at(-1) ?? {};
  const scores = { trainReward: null, testReward: null, testSuccess: null, testErrors: null };
  const blank = { ...scores, harnessNote: null, modelNote: null, tokens: 0, seconds: 0 };
  return { cycle: past.length, harnessVersion, modelVersion, bestModelVersion, ...blank };
}

/** Runs the cycle that follows `past`. */
export async function runCycle(
  campaign: Campaign,
  past: CycleRecord[],
  { last, isDone, trainOnly }: CycleOptions,
): Promise<CycleRecord> {
  const { config, dir, buffer, emit } = campaign;
  const [cycle, record] = [past.length, startOf(campaign, past)];
  const order = await takeOrder(dir, cycle);
  if (order) record.harnessVersion = order.version;
  async function step(name: string, run: Step): Promise<void> {
    campaign.signal.throwIfAborted();
    const { result, seconds } = await once(dir, cycle, name, () => run(campaign, cycle, record));
    Object.assign(record, result, { seconds: record.seconds + seconds });
    emit({ type: "step", cycle, step: name, seconds, result });
  }

  // A cycle that has trained without collecting was begun by coevo train, and ends as that.
  const hasTrained = hasRun(dir, cycle, "update") || hasRun(dir, cycle, "train");
  const samples = cycle > 0 && !trainOnly && (hasRun(dir, cycle, "collect") || !hasTrained);
  if (samples) await step("collect", collect);
  if (samples && evolves(config)) await step("evolve", evolve);
  if (cycle > 0 && trains(config)) await step("train", train);
  if (isDone) record.tokens = await recordUsage(campaign, cycle);
  const isLast =
    (isDone ? await isDone(campaign, [...past, record]) : cycle >= last) ||
    (!trains(config) && (await pauseOf(campaign, [...past, record])));
  if (cycle % config.measure.every === 0 || isLast) await step("measure", measure);

  if (order) record.harnessNote = [order.note, record.harnessNote].filter(Boolean).join("; ");
  record.tokens = await recordUsage(campaign, cycle);
  await buffer.record("cycles", [record]);
  return record;
}
