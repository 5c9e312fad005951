/** The test tasks that one arm solves and another does not, each a link to their two episodes side by side. */

import { SOLVED } from "../../../buffer/views.ts";
import type { Arm } from "../../compare/summary.ts";
import { type Content, card, code, html, short, table, whole } from "../html.ts";
import type { Medium } from "../page.ts";
import type { Site } from "../site.ts";

const EXAMPLES = 3;

interface Result {
  task: string;
  id: string;
  solved: boolean;
}

/** The last measurement of the arm's run with this seed, if that run has finished. */
async function finalOf(
  site: Site,
  { runs }: Arm,
  seed: number,
): Promise<{ name: string; results: Result[] } | null> {
  const run = runs.find((one) => one.seed === seed && one.finished);
  const campaign = site.campaigns.find(({ dir }) => dir === run?.dir);
  if (!campaign) return null;
  const results = await site.cached(`final ${campaign.dir}`, await site.cycles(campaign), async () =>
    (await site.buffer(campaign)).query<Result>(
      `SELECT task_id AS task, id, ${SOLVED} AS solved FROM trajectories
       WHERE origin = 'measure' AND cycle = (SELECT max(cycle) FROM cycles WHERE test_reward IS NOT NULL) ORDER BY md5(task_id)`,
    ),
  );
  return { name: campaign.name, results };
}

export async function differences(
  { site, href }: Medium,
  [first, ...others]: Arm[],
  nameOf: (arm: Arm) => Content,
): Promise<Content> {
  const seed = first.runs.find(({ finished }) => finished)?.seed ?? 0;
  const [ours, ...finals] = await Promise.all([first, ...others].map((arm) => finalOf(site, arm, seed)));
  const rows = others.flatMap((arm, i) => (finals[i] ? [{ arm, ...finals[i] }] : []));
  if (!ours || rows.length === 0) return null;
  const own = new Map(ours.results.map((result) => [result.task, result]));

  const only =
    (solved: boolean) =>
    ({ name, results }: (typeof rows)[number]): Content => {
      const tasks = results.filter(
        (result) => result.solved === solved && own.get(result.task)?.solved === !solved,
      );
      const link = ({ task, id }: Result): Content =>
        html` <a href="${href({ page: "trajectory", in: ours.name, id: own.get(task)?.id, besideIn: name, beside: id })}">${code(short(task, 16))}</a>`;
      return [html`<b>${whole(tasks.length)}</b>`, tasks.slice(0, EXAMPLES).map(link)];
    };
  return card(
    "Where they differ",
    `Test tasks at the end of seed ${seed}. Each example opens the two arms' episodes side by side.`,
    html`<div class="differences">${table("Tasks on which arms differ", rows, {
      Arm: ({ arm }) => nameOf(arm),
      [`Solved only by ${short(first.name, 40)}`]: only(false),
      "Solved only by this arm": only(true),
    })}</div>`,
  );
}
