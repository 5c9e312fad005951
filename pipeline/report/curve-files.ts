/** The test curves as files of their own: an image and a table. */
import { raw } from "hono/html";
import { InputError } from "../../core/errors.ts";
import { METRICS } from "../compare/scores.ts";
import { csvCell } from "../text.ts";
import { CHANGES, drawCurves, TITLES } from "./curve-chart.ts";
import { counted, html } from "./html.ts";
import { allLines, comparisonLines, metricsOf, seedsOf } from "./lines.ts";
import type { Site } from "./site.ts";
import { CHART_CSS } from "./style.ts";

const [WIDTH, PADDING, HEADING] = [900, 24, 78];

/** It follows the reader's colour scheme, and brings its own background in case the page around it does not. */
export async function curveSvg(site: Site): Promise<string> {
  const lines = (await allLines(site)).filter(({ curve }) => curve.length > 0);
  if (lines.length === 0)
    throw new InputError("No test score has been measured yet, so there is no curve for --svg.");
  const compared =
    site.folders.length === 1 && site.comparisons.length === 1
      ? await comparisonLines(site, site.comparisons[0])
      : null;
  const [metric] = metricsOf(lines);
  const chart = drawCurves(
    lines,
    { by: "tokens", metric, resampling: compared?.resampling },
    WIDTH - 2 * PADDING,
  );
  const height = HEADING + Number(/ height="(\d+)"/.exec(chart)?.[1]) + PADDING / 2;

  const about = [
    lines.some(({ seeds }) => seeds > 1) && `Mean of ${seedsOf(lines)}`,
    compared?.testTasks && counted(compared.testTasks, "held-out task"),
    "95% bands",
    compared?.arms.some(({ final }) => !final) && "unfinished",
  ];
  const title = `${TITLES[metric]} by policy tokens spent`;
  return String(html`<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img" aria-label="${title}">
<style>${raw(CHART_CSS)}</style>
<rect x=".5" y=".5" width="${WIDTH - 1}" height="${height - 1}" rx="12" fill="var(--card)" stroke="var(--line)"/>
<text x="${PADDING}" y="38" font-size="19" font-weight="650" fill="var(--ink)">${title}</text>
<g class="chart" fill="currentColor"><text x="${PADDING}" y="60">${about.filter(Boolean).join(" · ")}</text>
<text x="${WIDTH - PADDING}" y="60" text-anchor="end">${lines.some(({ changes }) => changes.length > 0) && CHANGES}</text></g>
<g transform="translate(${PADDING} ${HEADING})">${chart}</g>
</svg>\n`);
}

export async function curveCsv(site: Site): Promise<string> {
  const head = [
    "name",
    "seeds",
    "cycle",
    "policy_tokens",
    ...METRICS.flatMap((metric) => [metric, `${metric}_low`, `${metric}_high`]),
  ];
  const rows = (await allLines(site)).flatMap(({ name, seeds, curve }) =>
    curve.map((point) => [
      name,
      seeds,
      point.cycle,
      point.tokens,
      ...METRICS.flatMap((metric) => [point[metric].mean, point[metric].low, point[metric].high]),
    ]),
  );
  return [head, ...rows].map((row) => `${row.map(csvCell).join(",")}\n`).join("");
}
