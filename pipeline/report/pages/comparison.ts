/** A comparison's arms: mean curves, final scores, paired differences, cost, and the way into each campaign. */
import { type Estimate, isNoise } from "../../compare/statistics.ts";
import type { Arm } from "../../compare/summary.ts";
import { percent } from "../../text.ts";
import { AXES, curveChart, FORMATS, TITLES } from "../curve-chart.ts";
import {
  badge,
  type Content,
  card,
  columns,
  compact,
  counted,
  empty,
  html,
  money,
  note,
  points,
  precise,
  short,
  signed,
  swatch,
  table,
  tiles,
  whisker,
} from "../html.ts";
import { comparisonLines, metricsOf, seedsOf } from "../lines.ts";
import type { Medium } from "../page.ts";
import type { Folder } from "../site.ts";
import { COLOURS } from "../style.ts";
import { differences } from "./differences.ts";

function verdictOf(lead: Estimate): Content {
  if (isNoise(lead)) return badge("within noise");
  return lead.mean > 0 ? badge("▲ ahead", "good") : badge("▼ behind", "bad");
}

export async function comparison(medium: Medium, folder: Folder): Promise<Content> {
  const { site, href } = medium;
  const { arms, lines, resampling, testTasks } = await comparisonLines(site, folder);
  const colourOf = (arm: Arm): number => lines[arms.indexOf(arm)].colour;
  const nameOf = (arm: Arm): Content => html`<b>${swatch(colourOf(arm))}${short(arm.name, 40)}</b>`;
  const runsOf = ({ runs }: Arm): Content =>
    runs.map(({ seed, dir, finished }) => {
      const name = site.campaigns.find((campaign) => campaign.dir === dir)?.name;
      return (
        name &&
        html`<span class="run"><a href="${href({ page: "curves", in: name })}">seed ${seed}</a>${!finished && " (unfinished)"}</span> `
      );
    });
  const spending = card(
    "Cost, and each campaign",
    "The mean of an arm's finished runs. The arms share a budget of policy tokens, the gate's included; training compute comes on top.",
    table("Cost by arm", arms, {
      Arm: nameOf,
      "#Cycles": ({ cost }) => compact(cost?.cycles),
      "#Policy tokens": ({ cost }) => compact(cost?.policyTokens),
      "#Other tokens": ({ cost }) => compact(cost?.otherTokens),
      "#Trained tokens": ({ cost }) => compact(cost?.trainedTokens),
      "#Minutes": ({ cost }) => precise(cost && cost.seconds / 60),
      ...(arms.some(({ cost }) => cost?.money != null) && {
        "#Cost": ({ cost }: Arm) => money(cost?.money),
      }),
      Campaigns: (arm) => (arm.runs.length > 0 ? runsOf(arm) : "not begun"),
    }),
  );
  if (lines.every(({ curve }) => curve.length === 0))
    return [empty("No arm has a test score yet."), spending];

  const [metric, second] = metricsOf(lines);
  const [format, gap] = [FORMATS[metric], metric === "success" ? points : signed];
  const unit = metric === "success" ? " points" : "";
  const range = (show: (value: number) => string, { low, high }: Estimate): string =>
    `${show(low)} to ${show(high)}`;
  const finals = arms.flatMap((arm) => (arm.final ? [{ arm, score: arm.final[metric] }] : []));
  const leads = arms.flatMap((arm) => (arm.lead ? [{ arm, score: arm.lead[metric] }] : []));
  const scale = (rows: typeof finals): number[] => [
    Math.min(0, ...rows.map(({ score }) => score.low)),
    Math.max(0, ...rows.map(({ score }) => score.high)),
  ];
  const scores = (
    label: string,
    rows: typeof finals,
    show: (value: number) => string,
    last: Record<string, (row: (typeof finals)[number]) => Content>,
  ): Content =>
    rows.length === 0
      ? note("This waits for runs to finish.")
      : table(label, rows, {
          Arm: ({ arm }) => nameOf(arm),
          "#Mean": ({ score }) => html`<b>${show(score.mean)}</b>`,
          "#95% interval": ({ score }) => range(show, score),
          Range: ({ arm, score }) =>
            whisker(score.mean, score.low, score.high, scale(rows), `c${colourOf(arm) % COLOURS}`),
          ...last,
        });
  const first = short(arms[0].name, 40);

  const unfinished = arms.filter(({ final, curve }) => !final && curve.length > 0).map(({ name }) => name);
  const summary: Parameters<typeof tiles>[0] = [
    ...finals
      .filter(({ arm }) => arm === arms[0])
      .map(({ score }): [string, Content, Content] => [
        `${first}, final ${metric}`,
        format(score.mean),
        `95% interval ${range(format, score)}`,
      ]),
    ...leads
      .slice(0, 2)
      .map(({ arm, score }): [string, Content, Content] => [
        `Against ${short(arm.name, 40)}`,
        gap(score.mean) + unit,
        [range(gap, score), isNoise(score) && ", within noise"],
      ]),
  ];
  if (resampling)
    summary.push([
      `Frozen agent, pass@${resampling.k}`,
      percent(resampling.success.mean),
      `${range(percent, resampling.success)}, on the same tokens`,
    ]);
  const small = (by: "cycle" | "tokens", of: typeof metric): Content =>
    card(
      `${TITLES[of]} by ${AXES[by].toLowerCase()}`,
      null,
      curveChart(lines, { by, metric: of }, second ? "half" : "full"),
    );

  return [
    summary.length > 0 && tiles(summary),
    card(
      `${TITLES[metric]} for the same tokens`,
      [
        `The mean of ${seedsOf(lines)} on ${testTasks > 0 ? counted(testTasks, "task") : "tasks"} that no decision saw. Bands are 95% intervals over tasks${lines.some(({ seeds }) => seeds > 1) ? " and seeds" : ""}.`,
        unfinished.length > 0 && ` Unfinished: ${short(unfinished.join(", "), 300)}.`,
      ],
      curveChart(lines, { by: "tokens", metric, resampling }, "full"),
    ),
    card(
      `Final ${metric}`,
      "Each run's last score, never its best.",
      scores("Final scores", finals, format, {
        "Success by seed": ({ arm }) => arm.bySeed.map(percent).join(", "),
      }),
    ),
    arms.length > 1 &&
      card(
        `How far ${first} leads`,
        `Its final score less each other arm's${unit && ", in points"}, paired by seed and task.${leads.some(({ arm }) => arm.bySeed.length === 1) ? " With one seed, an interval judges those two runs and not the methods." : ""}`,
        scores("Paired differences", leads, gap, {
          "#Seeds": ({ arm }) => arm.bySeed.length,
          [`${first} is`]: ({ score }) => verdictOf(score),
        }),
      ),
    await differences(medium, arms, nameOf),
    columns(small("cycle", metric), second && small("tokens", second)),
    spending,
  ];
}
