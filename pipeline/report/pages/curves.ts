/** One campaign's test curve, and what happened in each cycle. */

import { percent } from "../../text.ts";
import { AXES, curveChart, FORMATS, TITLES } from "../curve-chart.ts";
import { card, columns, compact, counted, decimal, empty, html, short, table, tiles } from "../html.ts";
import { campaignLine, metricsOf } from "../lines.ts";
import type { Page } from "../page.ts";

export const curves: Page = async ({ site, campaign, buffer, link }) => {
  const [line, cycles] = await Promise.all([campaignLine(site, campaign), buffer.records("cycles")]);
  if (line.curve.length === 0) {
    return empty([
      "No test score has been measured in this folder, so there is no curve. ",
      link({ page: "trajectories" }, "Read its trajectories"),
    ]);
  }
  const metrics = metricsOf([line]);
  const [headline, first, last] = [metrics[0], line.curve[0], line.curve[line.curve.length - 1]];
  const format = FORMATS[headline];
  const count = (kind: string): number => line.changes.filter((change) => change.kind === kind).length;
  const charts = metrics.map((metric) =>
    columns(
      (["cycle", "tokens"] as const).map((by) =>
        card(
          `${TITLES[metric]} by ${AXES[by].toLowerCase()}`,
          by === "cycle"
            ? "No decision sees these tasks. The band is a 95% interval over them."
            : "The tokens of collect, screen and gate. Measuring is not counted.",
          curveChart([line], { by, metric }, "half"),
        ),
      ),
    ),
  );
  return [
    tiles([
      [
        `${TITLES[headline]}, cycle ${last.cycle}`,
        format(last[headline].mean),
        `95% interval ${format(last[headline].low)} to ${format(last[headline].high)}`,
      ],
      ["At the start", format(first[headline].mean), "seed harness, base model"],
      ["Edits shipped", count("edit"), link({ page: "lineage" }, "Lineage")],
      ["Model updates", count("update"), link({ page: "training" }, "Training health")],
      ["Policy tokens", compact(last.tokens), `over ${counted(last.cycle, "cycle")}`],
    ]),
    charts,
    card(
      "Cycles",
      "Train reward is that of the cycle's batch, which is sampled before the cycle's changes and favours unsolved tasks.",
      table("Cycles", cycles, {
        "#Cycle": ({ cycle }) => cycle,
        "#Test success": ({ testSuccess, testErrors }) => [
          html`<b>${percent(testSuccess)}</b>`,
          Boolean(testErrors) && ` (${counted(testErrors ?? 0, "error")})`,
        ],
        "#Test reward": ({ testReward }) => decimal(testReward),
        "#Train reward": ({ trainReward }) => decimal(trainReward),
        Harness: ({ harnessNote, cycle }) => short(harnessNote ?? (cycle === 0 ? "seed" : "fixed"), 200),
        Model: ({ modelNote, cycle }) => short(modelNote ?? (cycle === 0 ? "base" : "fixed"), 200),
      }),
    ),
  ];
};
