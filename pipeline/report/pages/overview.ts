/** Several folders' curves in one chart. They may differ in tasks and budget, so nothing here tests a difference. */
import { AXES, curveChart, FORMATS, TITLES } from "../curve-chart.ts";
import { type Content, card, compact, html, short, swatch, table } from "../html.ts";
import { allLines, metricsOf } from "../lines.ts";
import type { Medium } from "../page.ts";

export async function overview({ site, href }: Medium): Promise<Content> {
  const lines = await allLines(site);
  const [metric] = metricsOf(lines);
  const format = FORMATS[metric];
  const rows = lines.map((line) => {
    const compared = site.comparisons.find(({ name }) => line.name.startsWith(`${name}/`));
    const to = compared ? { page: "comparison", in: compared.name } : { page: "curves", in: line.name };
    return { ...line, to, last: line.curve.at(-1) };
  });
  const about =
    "Bands are 95% intervals. The folders may differ in tasks and budget: coevo compare tests a difference.";
  return [
    rows.some(({ last }) => last) &&
      (["tokens", "cycle"] as const).map((by) =>
        card(
          `${TITLES[metric]} by ${AXES[by].toLowerCase()}`,
          by === "tokens" && about,
          curveChart(lines, { by, metric }, "full"),
        ),
      ),
    card(
      "Latest scores",
      null,
      table("Latest scores", rows, {
        Folder: ({ name, colour, to }) => html`${swatch(colour)}<a href="${href(to)}">${short(name)}</a>`,
        [`#${TITLES[metric]}`]: ({ last }) => html`<b>${format(last?.[metric].mean)}</b>`,
        "#95% interval": ({ last }) => last && `${format(last[metric].low)} to ${format(last[metric].high)}`,
        "#Cycles": ({ last }) => compact(last?.cycle),
        "#Policy tokens": ({ last }) => compact(last?.tokens),
      }),
    ),
  ];
}
