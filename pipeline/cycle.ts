/** One cycle: collect, evolve, train, measure. Cycle 0 only measures. */
import type { CycleRecord } from "../core/types.ts";
import type { Versions } from "./agents.ts";
import type { Campaign } from "./campaign.ts";
import { evolves, trains } from "./config.ts";
import { once } from "./folder.ts";
import { collect } from "./steps/collect.ts";
import { evolve } from "./steps/evolve.ts";
import { measure } from "./steps/measure.ts";
import type { Step } from "./steps/step.ts";
import { train } from "./steps/train.ts";

export async function runCycle(campaign: Campaign, cycle: number, start: Versions): Promise<CycleRecord> {
  const { config, dir, buffer, emit } = campaign;
  const record: CycleRecord = {
    cycle,
    harnessVersion: start.harnessVersion,
    modelVersion: start.modelVersion,
    bestModelVersion: start.bestModelVersion,
    trainReward: null,
    testReward: null,
    testSuccess: null,
    harnessNote: null,
    modelNote: null,
    tokens: 0,
    seconds: 0,
  };
  async function step(name: string, run: Step): Promise<void> {
    const { result, seconds } = await once(dir, cycle, name, () => run(campaign, cycle, record));
    Object.assign(record, result, { seconds: record.seconds + seconds });
    emit({ type: "step", cycle, step: name, seconds, result });
  }

  if (cycle > 0) await step("collect", collect);
  if (cycle > 0 && evolves(config)) await step("evolve", evolve);
  if (cycle > 0 && trains(config)) await step("train", train);
  if (cycle % config.measure.every === 0 || cycle === config.cycles) await step("measure", measure);

  const [{ tokens }] = await buffer.query<{ tokens: number }>(
    `SELECT coalesce(sum(prompt_tokens + completion_tokens), 0) AS tokens
     FROM turns WHERE cycle = $cycle AND origin <> 'import' AND NOT replayed`,
    { cycle },
  );
  record.tokens = tokens;
  await buffer.record("cycles", [record]);
  return record;
}
