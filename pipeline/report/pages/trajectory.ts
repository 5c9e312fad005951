/** The reader: one episode, or two side by side. */
import type { Trajectory } from "../../../core/types.ts";
import { tokensOf } from "../../../harness/run.ts";
import {
  type Content,
  card,
  clipped,
  code,
  counted,
  decimal,
  facts,
  type Html,
  html,
  short,
  signed,
  table,
  whole,
} from "../html.ts";
import { type Context, episodesOf, NotFound, type Page } from "../page.ts";
import { localTokenizer } from "../tokens.ts";
import { outcomeOf, SUMMARY, type Summary } from "./trajectories.ts";
import { transcriptOf } from "./transcript.ts";

const SIBLINGS = 60;
const LIMITS = { report: { characters: 3000, items: 24 }, viewer: { characters: 100_000, items: 400 } };

const KEY = html`<ul class="legend"><li><mark>token</mark> carries loss when its group trains</li><li><mark class="unlikely">token</mark> does too, and had a chance under 50%</li><li><span class="forced">token</span> was forced by a constraint</li><li><span class="effect">processor</span> changed something</li></ul>`;

/** By trajectory, for the episodes in the training window as it stands. */
async function advantagesOf({ site, campaign, buffer }: Context): Promise<Map<string, number>> {
  if (!buffer.views().includes("advantages")) return new Map();
  return site.cached(`advantages ${campaign.dir}`, site.revision([campaign]), async () => {
    const rows = await buffer.query<{ id: string; advantage: number }>(
      "SELECT trajectory_id AS id, advantage FROM advantages",
    );
    return new Map(rows.map(({ id, advantage }) => [id, advantage]));
  });
}

async function episodeOf(context: Context, trajectory: Trajectory): Promise<Html> {
  const { id, cycle, split, origin, status, reward, success, feedback, expected, turns } = trajectory;
  const name = trajectory.tokenizer;
  const limits = context.live ? LIMITS.viewer : LIMITS.report;
  const tokenizer =
    name && split === "train"
      ? await context.site.cached(`tokenizer ${name}`, 0, () => localTokenizer(name))
      : null;
  const advantage = split === "train" ? (await advantagesOf(context)).get(id) : undefined;
  const tokens = tokensOf(trajectory);
  return card(
    [
      `${context.address.besideIn ? `${short(context.campaign.name, 60)}, cycle` : "Cycle"} ${cycle}, reward ${decimal(reward)} `,
      outcomeOf({ status, reward, solved: success ?? (reward ?? 0) >= 1 }),
    ],
    [
      `${split} · ${origin} · ${status.replace("_", " ")} · ${counted(turns.length, "turn")}`,
      tokens > 0 && ` · ${counted(tokens, "token")}`,
    ],
    facts({
      Agent: [code(trajectory.harnessVersion), " with ", code(trajectory.modelVersion)],
      Episode: code(id),
      Advantage: advantage !== undefined && `${signed(advantage)} in the current window`,
      Verifier: feedback && clipped(feedback, limits.characters),
      Expected: expected && clipped(expected, limits.characters),
    }),
    html`<div>${transcriptOf(trajectory, { ...limits, tokenizer })}</div>`,
  );
}

async function siblingsOf({ buffer, link }: Context, { id, taskId }: Trajectory): Promise<Content> {
  const rows = await buffer.query<Summary & { total: number }>(
    `SELECT ${SUMMARY}, count(*) OVER () AS total FROM trajectories WHERE task_id = $taskId AND id <> $id
     ORDER BY row_number() OVER (PARTITION BY cycle ORDER BY id), cycle LIMIT ${SIBLINGS}`,
    { id, taskId },
  );
  if (rows.length === 0) return null;
  return card(
    "Other rollouts of this task",
    rows[0].total > SIBLINGS && [
      `${SIBLINGS} of ${whole(rows[0].total)}. `,
      link({ page: "trajectories", task: taskId }, "List them all"),
    ],
    table(
      "Other rollouts",
      rows.sort((a, b) => a.cycle - b.cycle),
      {
        Episode: (row) => link({ page: "trajectory", id: row.id }, code(short(row.id, 12))),
        "#Cycle": ({ cycle }) => cycle,
        Origin: ({ origin }) => origin,
        "#Turns": ({ turns }) => turns,
        "#Reward": ({ reward }) => decimal(reward),
        Outcome: outcomeOf,
        "Side by side": (row) => link({ page: "trajectory", id, beside: row.id }, "Compare"),
      },
    ),
  );
}

export const trajectory: Page = async (context) => {
  const sides = await Promise.all(
    episodesOf(context.address).map(async ({ id, name }) => {
      const campaign = context.site.campaigns.find((one) => one.name === name);
      const episode = campaign && (await context.read(campaign, id));
      if (!episode) throw new NotFound(`There is no trajectory ${id}.`);
      return { episode, own: { ...context, campaign, buffer: await context.site.buffer(campaign) } };
    }),
  );
  const [{ episode: first }] = sides;
  return [
    card(
      ["Task ", code(first.taskId)],
      null,
      html`<pre class="prompt">${clipped(first.prompt, 2000)}</pre>`,
      KEY,
    ),
    html`<div class="columns pair">${await Promise.all(sides.map(({ own, episode }) => episodeOf(own, episode)))}</div>`,
    context.live && (await siblingsOf(context, first)),
  ];
};
