/** The test curves of campaigns and of a comparison's arms, with the moments at which the agent changed. */

import { MODES } from "../../core/types.ts";
import { finishPath } from "../compare/layout.ts";
import { type CurvePoint, type Metric, meanCurve, measurementsOf, SPENT } from "../compare/scores.ts";
import { type Comparison, readComparison } from "../compare/summary.ts";
import { counted } from "./html.ts";
import { type Folder, planStampOf, type Site, stampOf } from "./site.ts";

/** A shipped edit or a served model, at the end of its cycle. */
export interface Change {
  kind: "edit" | "update";
  name: string;
  cycle: number;
  tokens: number;
}

export interface Line {
  name: string;
  /** Its number in the palette. */
  colour: number;
  seeds: number;
  curve: CurvePoint[];
  changes: Change[];
}

async function changesOf(site: Site, campaign: Folder): Promise<Change[]> {
  return site.cached(`changes ${campaign.dir}`, await site.cycles(campaign), async () =>
    (await site.buffer(campaign)).query<Change>(
      `SELECT kind, name, cycle, tokens FROM (
         SELECT 'edit' AS kind, edit AS name, cycle FROM candidates WHERE shipped
         UNION ALL SELECT 'update', model_version, cycle FROM updates WHERE served)
       JOIN (SELECT cycle, coalesce(sum(spent.tokens) OVER (ORDER BY cycle), 0) AS tokens FROM cycles LEFT JOIN (${SPENT}) spent USING (cycle))
       USING (cycle) ORDER BY ALL`,
    ),
  );
}

export async function campaignLine(site: Site, campaign: Folder, colour = 0): Promise<Line> {
  const cycles = await site.cycles(campaign);
  const curve = await site.cached(`curve ${campaign.dir}`, cycles, async () =>
    cycles > 0 ? meanCurve([await measurementsOf(await site.buffer(campaign))]) : [],
  );
  const changes = curve.length > 0 ? await changesOf(site, campaign) : [];
  return { name: campaign.name, colour, seeds: 1, curve, changes };
}

/** `lines` has one for each of its arms. */
export async function comparisonLines(site: Site, folder: Folder): Promise<Comparison & { lines: Line[] }> {
  const campaigns = site.campaigns.filter(({ comparison }) => comparison?.dir === folder.dir);
  const stamps = campaigns.map(async (campaign) => [
    await site.cycles(campaign),
    stampOf(finishPath(campaign.dir)),
  ]);
  const stamp = String([await Promise.all(stamps), planStampOf(folder)]);
  const comparison = (await site.cached(`comparison ${folder.dir}`, stamp, () =>
    readComparison(folder.dir),
  )) as Comparison;
  // A mode has the same colour in every report.
  const order = [...new Set([...MODES, ...comparison.arms.map(({ name }) => name)])];
  const lines = comparison.arms.map(async ({ name, curve, runs, final }) => {
    const drawn = campaigns.filter(({ dir }) =>
      runs.some((run) => run.dir === dir && (run.finished || !final)),
    );
    const changes = await Promise.all(drawn.map((campaign) => changesOf(site, campaign)));
    return { name, colour: order.indexOf(name), seeds: drawn.length, curve, changes: changes.flat() };
  });
  return { ...comparison, lines: await Promise.all(lines) };
}

/** Every curve of the site. Among several folders, an arm's name starts with its comparison's. */
export async function allLines(site: Site): Promise<Line[]> {
  const lines: Line[] = [];
  for (const folder of site.folders) {
    if (!site.comparisons.includes(folder)) lines.push(await campaignLine(site, folder));
    else {
      const arms = (await comparisonLines(site, folder)).lines;
      if (site.folders.length === 1) return arms;
      lines.push(...arms.map((line) => ({ ...line, name: `${folder.name}/${line.name}` })));
    }
  }
  return lines.map((line, colour) => ({ ...line, colour }));
}

/** Such as "3 seeds", or "up to 3 seeds" while some curves have fewer. */
export function seedsOf(lines: Line[]): string {
  const counts = lines.filter(({ curve }) => curve.length > 0).map(({ seeds }) => seeds);
  return `${new Set(counts).size > 1 ? "up to " : ""}${counted(Math.max(...counts), "seed")}`;
}

/** The metrics worth a chart, the headline first: reward where it says more than success, or where nothing ever succeeds. */
export function metricsOf(lines: Line[]): Metric[] {
  const points = lines.flatMap(({ curve }) => curve);
  if (points.every(({ success, reward }) => success.mean === reward.mean)) return ["success"];
  return points.some(({ success }) => success.mean > 0) ? ["success", "reward"] : ["reward", "success"];
}
