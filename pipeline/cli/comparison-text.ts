/** What `coevo compare` prints. */
import { type Estimate, isNoise } from "../compare/statistics.ts";
import type { Arm, Comparison } from "../compare/summary.ts";
import { inert } from "../text.ts";
import { renderTable } from "./table.ts";

const points = (share: number): string => (100 * share).toFixed(1);
const decimals = (value: number): string => value.toFixed(3);
const shown = ({ mean, low, high }: Estimate, show = points, unit = ""): string =>
  `${show(mean)}${unit} (${show(low)} to ${show(high)})`;

function verdict(first: Arm, { name, lead, bySeed }: Arm, hasRewards: boolean): string[] {
  if (!lead) return [];
  const said = (gap: Estimate, text: string): string =>
    `${text}, ${isNoise(gap) ? "within noise" : `${inert(gap.mean > 0 ? first.name : name)} is ahead`}`;
  const reward = hasRewards ? `; ${said(lead.reward, `reward ${shown(lead.reward, decimals)}`)}` : "";
  const fewer = bySeed.length < first.bySeed.length ? `, on ${bySeed.length} of the seeds` : "";
  return [
    `  less ${inert(name)}${fewer}: ${said(lead.success, shown(lead.success, points, " points"))}${reward}`,
  ];
}

export function comparisonText({ arms, testTasks, resampling }: Comparison): string {
  const [first, ...others] = arms;
  const hasRewards = arms.some(({ final }) => final && final.reward.mean !== final.success.mean);
  const scores = arms.map(({ name, final, bySeed }) => ({
    arm: name,
    "final test success": final ? shown(final.success, points, "%") : "unfinished",
    "by seed": bySeed.map(points).join(", "),
    ...(hasRewards && { reward: final ? shown(final.reward, decimals) : "" }),
  }));
  const costs = arms.flatMap(({ name, cost }) =>
    cost
      ? {
          "mean of a run": name,
          cycles: Math.round(10 * cost.cycles) / 10,
          "policy tokens": Math.round(cost.policyTokens),
          "trained tokens": Math.round(cost.trainedTokens),
          ...(cost.otherTokens > 0 && { "other models' tokens": Math.round(cost.otherTokens) }),
          ...(cost.money !== null && { cost: cost.money }),
          seconds: Math.round(cost.seconds),
        }
      : [],
  );
  const verdicts = others.flatMap((arm) => verdict(first, arm, hasRewards));
  const seeds = first.bySeed.length;
  return [
    renderTable(scores),
    verdicts.length > 0 && [`${first.name}, paired by seed and task:`, ...verdicts].join("\n"),
    resampling &&
      `On the same tokens, the frozen agent gets ${resampling.k} tries a task: pass@${resampling.k} is ${shown(resampling.success, points, "%")}.`,
    renderTable(costs),
    seeds > 1
      ? `Intervals are 95%, over ${testTasks} test tasks and ${seeds} seeds.`
      : `Intervals are 95%, over ${testTasks} test tasks. With one seed they judge these runs, and not the methods.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
