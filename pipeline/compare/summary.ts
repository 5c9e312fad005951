/** What a comparison found, read from its folder alone. The score of a run is its last, never its best. */
import { type ReplayBuffer, withBuffer } from "../../buffer/buffer.ts";
import { meanOf } from "../../harness/gate/paired-test.ts";
import { readJson } from "../folder.ts";
import { type Resampling, type RunFolder, readPlan, resamplingPath, runsOf } from "./layout.ts";
import {
  type CurvePoint,
  type Measurement,
  meanCurve,
  measurementsOf,
  type Scores,
  scoresBy,
  spentBy,
  tableOf,
} from "./scores.ts";
import { difference, type Estimate, estimate } from "./statistics.ts";

/** Further seeds move the mean budget a little. Past this share, pass@k was measured for another budget. */
const BUDGET_SLACK = 0.1;

interface Cost {
  cycles: number;
  policyTokens: number;
  /** Of the meta-agent and of any other model. */
  otherTokens: number;
  /** The tokens that went through the trainer. */
  trainedTokens: number;
  /** Null where the config gives no price. */
  money: number | null;
  seconds: number;
}

export interface Arm {
  /** A mode, or the setting that an ablation changes. */
  name: string;
  /** Every run that has begun. One counts as finished once it has spent the same budget as the first arm. */
  runs: { seed: number; dir: string; finished: boolean }[];
  /** These are over the finished runs. While there are none, the curve is that of the runs under way. */
  curve: CurvePoint[];
  final: Scores | null;
  /** The final success of each. */
  bySeed: number[];
  /** The mean of a run. */
  cost: Cost | null;
  /** The first arm's final score less this one's, paired by seed and task. */
  lead: Scores | null;
}

export interface Comparison {
  arms: Arm[];
  testTasks: number;
  /** The share of test tasks that the frozen agent solves at least once in k tries, which cost the same budget. */
  resampling: { k: number; success: Estimate } | null;
}

async function costOf(buffer: ReplayBuffer): Promise<Cost> {
  const [cost] = await buffer.query<Omit<Cost, "policyTokens">>(
    `SELECT max(cycle) AS cycles, sum(seconds) AS seconds, (SELECT sum(cost) FROM usage) AS money,
       (SELECT coalesce(sum(prompt_tokens + completion_tokens), 0) FROM usage WHERE role <> 'policy') AS otherTokens,
       (SELECT coalesce(sum(tokens), 0) FROM updates) AS trainedTokens
     FROM cycles`,
  );
  return { ...cost, policyTokens: await spentBy(buffer, cost.cycles ?? 0) };
}

function meanCost(costs: Cost[]): Cost {
  const means = (Object.keys(costs[0]) as (keyof Cost)[]).map((key) => [
    key,
    costs[0][key] === null ? null : meanOf(costs.map((cost) => cost[key] ?? 0)),
  ]);
  return Object.fromEntries(means);
}

interface Run extends RunFolder {
  measurements: Measurement[];
  cost: Cost;
}

const lastOf = ({ measurements }: Run): Measurement => measurements[measurements.length - 1];

function leadOf(first: Run[], own: Run[]): Scores | null {
  const rivals = own.flatMap((run) => first.find(({ seed }) => seed === run.seed) ?? []);
  if (own.length === 0 || rivals.length < own.length) return null;
  return scoresBy((metric) => {
    const [rows, range] = tableOf([...rivals, ...own].map(lastOf), metric);
    return difference(rows.slice(0, own.length), rows.slice(own.length), range);
  });
}

/** Null if `dir` holds no comparison. */
export async function readComparison(dir: string): Promise<Comparison | null> {
  const plan = await readPlan(dir);
  if (!plan) return null;
  const arms: Arm[] = [];
  let first: Run[] | undefined;
  for (const name of plan.arms) {
    const runs: Run[] = [];
    for (const run of await runsOf(dir, name)) {
      const read = async (buffer: ReplayBuffer): Promise<Run> => ({
        ...run,
        measurements: await measurementsOf(buffer),
        cost: await costOf(buffer),
      });
      runs.push(await withBuffer(run.dir, read));
    }
    const finished = runs.filter(
      ({ seed, budget, measurements }) =>
        budget !== null &&
        measurements.length > 0 &&
        (first?.some((rival) => rival.seed === seed && rival.budget === budget) ?? true),
    );
    const isScored = finished.length > 0;
    const curve = meanCurve((isScored ? finished : runs).map(({ measurements }) => measurements));
    arms.push({
      name,
      runs: runs.map((run) => ({ seed: run.seed, dir: run.dir, finished: finished.includes(run) })),
      curve,
      final: isScored ? scoresBy((metric) => curve[curve.length - 1][metric]) : null,
      bySeed: isScored ? tableOf(finished.map(lastOf), "success")[0].map(meanOf) : [],
      cost: isScored ? meanCost(finished.map(({ cost }) => cost)) : null,
      lead: first ? leadOf(first, finished) : null,
    });
    first ??= finished;
  }
  const resampled = await readJson<Resampling>(resamplingPath(dir));
  const budget = meanOf(first?.map((run) => run.budget ?? 0) ?? []);
  const isCurrent = resampled && Math.abs(resampled.budget - budget) <= BUDGET_SLACK * budget;
  return {
    arms,
    testTasks: first?.[0] ? lastOf(first[0]).tasks.size : 0,
    resampling: isCurrent
      ? { k: resampled.k, success: estimate([resampled.solved.map(Number)], [0, 1]) }
      : null,
  };
}
