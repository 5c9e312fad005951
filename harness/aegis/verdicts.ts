/**
 * Checks a shipped edit's predictions on the train tasks that were collected both before and after it.
 * Those episodes are paid for already. They are few and noisy, so a verdict informs and never decides.
 */
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import { VERSIONED } from "../../buffer/views.ts";
import type { CandidateRecord } from "../../core/types.ts";
import { readCandidates } from "./history.ts";
import type { Manifest } from "./manifest.ts";

export interface TaskChange {
  task: string;
  /** Whether more than half of its episodes succeeded. */
  before: boolean;
  after: boolean;
}

type Judgement = Pick<
  CandidateRecord,
  "verdict" | "fixPrecision" | "fixRecall" | "regressionPrecision" | "regressionRecall"
>;

/** The share of `some` that is also in `others`; null if there are none. */
function share(some: string[], others: string[]): number | null {
  const known = new Set(others);
  return some.length > 0 ? some.filter((id) => known.has(id)).length / some.length : null;
}

export function judge({ fixes, risks }: Pick<Manifest, "fixes" | "risks">, changes: TaskChange[]): Judgement {
  const where = (test: (change: TaskChange) => boolean): string[] =>
    changes.filter(test).map(({ task }) => task);
  const [toFix, atRisk] = [new Set(fixes), new Set(risks)];
  const fixed = where(({ before, after }) => !before && after);
  const broken = where(({ before, after }) => before && !after);
  const promised = where(({ task, before }) => !before && toFix.has(task));
  const feared = where(({ task, before }) => before && atRisk.has(task));
  const fixPrecision = share(promised, fixed);
  let verdict: Judgement["verdict"] = fixPrecision === 1 ? "effective" : "partly effective";
  if (fixed.length === 0) verdict = promised.length > 0 ? "ineffective" : "untested";
  if (broken.length > 0) verdict = fixed.length > 0 ? "mixed" : "harmful";
  return {
    verdict,
    fixPrecision,
    fixRecall: share(fixed, promised),
    regressionPrecision: share(feared, broken),
    regressionRecall: share(broken, feared),
  };
}

/** Gives a verdict to each shipped edit that has none, and whose harness has served this cycle's batch. */
export async function checkPredictions(buffer: ReplayBuffer, cycle: number): Promise<void> {
  const unchecked = await readCandidates(
    buffer,
    `shipped AND verdict IS NULL AND cycle < $cycle
     AND harness_version IN (SELECT harness_version FROM trajectories WHERE origin = 'collect' AND cycle = $cycle)`,
    { cycle },
  );
  for (const record of unchecked) {
    const changes = await buffer.query<TaskChange>(
      `WITH solved AS (
         SELECT cycle, harness_version, task_id, task_version, avg(success::INTEGER) > 0.5 AS solved FROM ${VERSIONED}
         WHERE origin = 'collect' AND reward IS NOT NULL AND cycle IN ($earlier, $cycle) GROUP BY ALL)
       SELECT task_id AS task, a.solved AS before, b.solved AS after
       FROM solved a JOIN solved b USING (task_id, task_version)
       WHERE a.cycle = $earlier AND a.harness_version = $parent AND b.cycle = $cycle AND b.harness_version = $version`,
      {
        cycle,
        earlier: record.cycle,
        parent: record.parentVersion,
        version: record.harnessVersion as string,
      },
    );
    await buffer.record("candidates", [{ ...record, ...judge(JSON.parse(record.manifest), changes) }]);
  }
}
