/** The list of episodes. The viewer filters and pages it; the report holds a sample from across the campaign. */

import { SOLVED } from "../../../buffer/views.ts";
import { SPLITS } from "../../../core/types.ts";
import { badge, card, code, counted, decimal, type Html, html, note, short, table } from "../html.ts";
import { type Address, type Context, ORIGINS, offsetOf, type Page, pager } from "../page.ts";

const ROWS = 40;

export interface Summary {
  id: string;
  task: string;
  prompt: string;
  split: string;
  cycle: number;
  origin: string;
  status: string;
  reward: number | null;
  solved: boolean;
  turns: number;
}

export const SUMMARY = `id, task_id AS task, left(prompt, 100) AS prompt, split, cycle, origin, status, reward,
  ${SOLVED} AS solved, turn_count AS turns`;

const FILTERS: Record<string, { label: string; sql: string; choices?: readonly string[] }> = {
  text: {
    label: "Prompt or feedback has",
    sql: "(contains(lower(prompt), lower($text)) OR contains(lower(feedback), lower($text)))",
  },
  task: { label: "Task", sql: "task_id = $task" },
  cycle: { label: "Cycle", sql: "cycle::VARCHAR = $cycle" },
  split: { label: "Split", sql: "split = $split", choices: SPLITS },
  origin: { label: "Origin", sql: "origin = $origin", choices: ORIGINS },
  outcome: {
    label: "Outcome",
    sql: `CASE WHEN status = 'error' THEN 'error' WHEN ${SOLVED} THEN 'solved' WHEN reward IS NULL THEN 'unscored' ELSE 'failed' END = $outcome`,
    choices: ["solved", "failed", "error", "unscored"],
  },
};

export function outcomeOf({ status, reward, solved }: Pick<Summary, "status" | "reward" | "solved">): Html {
  if (solved) return badge("✓ solved", "good");
  if (status === "error") return badge("! error", "bad");
  return reward === null ? badge("unscored") : badge("✗ failed", "bad");
}

function formOf({ address, campaign }: Context): Html {
  const fields = Object.entries(FILTERS).map(([name, { label, choices }]) => {
    const option = (choice: string): Html =>
      html`<option${choice === address[name] && html` selected`}>${choice}</option>`;
    const control = choices
      ? html`<select name="${name}"><option value="">any</option>${choices.map(option)}</select>`
      : html`<input name="${name}" value="${address[name]}">`;
    return html`<label>${label}${control}</label>`;
  });
  return html`<form action="/"><input type="hidden" name="page" value="trajectories"><input type="hidden" name="in" value="${campaign.name}">${fields}<button>Filter</button></form>`;
}

export const trajectories: Page = async (context) => {
  const { buffer, address, live, link } = context;
  const given = Object.keys(FILTERS).filter((name) => address[name]);
  const params = Object.fromEntries(given.map((name) => [name, address[name] as string]));
  const matching = `FROM trajectories WHERE ${["true", ...given.map((name) => FILTERS[name].sql)].join(" AND ")}`;
  const order = "cycle DESC, task, id";
  const spread = `row_number() OVER (PARTITION BY cycle, solved ORDER BY md5(id)), cycle DESC, solved`;
  const [[{ total }], rows] = await Promise.all([
    buffer.query<{ total: number }>(`SELECT count(*) AS total ${matching}`, params),
    buffer.query<Summary & { other: string }>(
      `WITH shown AS (FROM (SELECT ${SUMMARY} ${matching}) ORDER BY ${live ? order : spread} LIMIT ${ROWS} OFFSET ${offsetOf(address)}),
       ends AS (
         SELECT task_id AS task, first(id ORDER BY reward DESC, cycle DESC, id) AS best, first(id ORDER BY reward, cycle DESC, id DESC) AS worst,
           (min(reward) + max(reward)) / 2 AS middle
         FROM trajectories WHERE task_id IN (SELECT task FROM shown) GROUP BY ALL)
       SELECT shown.*, if(reward > middle OR id = best, worst, best) AS other FROM shown JOIN ends USING (task) ORDER BY ${order}`,
      params,
    ),
  ]);
  const open = (id: string): Address => ({ page: "trajectory", id });
  return card(
    `${counted(total, "trajectory", "trajectories")}${given.length > 0 ? " found" : ""}`,
    "“Compare” opens an episode beside the rollout of its task whose reward differs most.",
    live && formOf(context),
    table("Trajectories", rows, {
      Task: ({ id, task }) => link(open(id), code(task)),
      Prompt: ({ prompt }) => short(prompt, 90),
      "#Cycle": ({ cycle }) => cycle,
      Split: ({ split }) => split,
      Origin: ({ origin }) => origin,
      "#Turns": ({ turns }) => turns,
      "#Reward": ({ reward }) => decimal(reward),
      Outcome: outcomeOf,
      "Side by side": ({ id, other }) => other !== id && link({ ...open(id), beside: other }, "Compare"),
    }),
    live
      ? pager(context, ROWS, total)
      : total > ROWS &&
          note(`A sample of ${ROWS}, spread over cycles and outcomes. coevo view searches them all.`),
  );
};
