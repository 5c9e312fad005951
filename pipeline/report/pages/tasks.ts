/** The task-by-cycle grid: which tasks each cycle fixed, and which it broke. */

import { SOLVED } from "../../../buffer/views.ts";
import { type Content, card, code, counted, empty, type Html, html, short, sum, whole } from "../html.ts";
import { type Context, offsetOf, type Page, pager } from "../page.ts";

const ROWS = 20;
const CYCLES = 24;
const MAP_TASKS = 360;

type State = "pass" | "fail" | "fixed" | "broke";

interface Cell {
  cycle: number;
  state: State;
  /** An episode that went as most of the cycle's did, and one from the task's previous cycle. */
  id: string;
  before: string | null;
}

interface Row {
  task: string;
  prompt: string;
  cells: Cell[];
}

const SIGNS: Record<State, [sign: string, meaning: string]> = {
  fixed: ["▲", "fixed"],
  broke: ["▼", "regressed"],
  pass: ["✓", "solved"],
  fail: ["·", "failed"],
};

const GRIDS = [
  { origin: "measure", title: "Test tasks", about: "No decision sees these." },
  {
    origin: "collect",
    title: "Train tasks",
    about: "A task is solved if most of its samples succeed. A blank was not in that cycle's batch.",
  },
  { origin: "import", title: "Imported tasks", about: "A task is solved if most of its runs succeed." },
];

const CELLS = `WITH scores AS (
  SELECT task_id AS task, cycle, avg(${SOLVED}::INTEGER) > 0.5 AS solved,
    min(id) FILTER (${SOLVED} = solved_most) AS id, min(left(prompt, 100)) AS prompt
  FROM (
    SELECT *, avg(${SOLVED}::INTEGER) OVER (PARTITION BY task_id, cycle) > 0.5 AS solved_most FROM trajectories
    WHERE origin = $origin AND (reward IS NOT NULL OR origin = 'measure'))
  GROUP BY task, cycle),
cells AS (
  SELECT *, lag(id) OVER past AS before, CASE WHEN solved <> lag(solved) OVER past THEN if(solved, 'fixed', 'broke')
    ELSE if(solved, 'pass', 'fail') END AS state
  FROM scores WINDOW past AS (PARTITION BY task ORDER BY cycle))`;

/** The map takes tasks evenly from an order that puts those solved earliest first; the table starts with regressions. */
const GRID = `${CELLS},
tasks AS (
  SELECT task, count(*) OVER () AS total,
    row_number() OVER (ORDER BY count(*) FILTER (state = 'broke') DESC, count(*) FILTER (state = 'fixed') DESC, md5(task)) - 1 AS place,
    row_number() OVER (ORDER BY min(cycle) FILTER (solved), arg_max(solved, cycle) DESC, avg(solved::INTEGER) DESC, min(cycle), task) - 1 AS spot
  FROM cells GROUP BY task),
shown AS (
  SELECT task, total, place, spot, spot % ceil(total / ${MAP_TASKS}) = 0 AS mapped, min(prompt) AS prompt,
    list({cycle: cycle, state: state, id: id, before: before}) AS cells
  FROM tasks JOIN cells USING (task) WHERE mapped OR place BETWEEN $first AND $first + ${ROWS - 1} GROUP BY ALL)
SELECT (SELECT list(shown ORDER BY spot) FROM shown) AS rows,
  (SELECT list(c ORDER BY cycle) FROM (
    SELECT cycle, count(*) FILTER (state = 'fixed') AS fixed, count(*) FILTER (state = 'broke') AS broke FROM cells GROUP BY cycle) c) AS cycles`;

interface Grid {
  rows: (Row & { total: number; place: number; mapped: boolean })[] | null;
  cycles: { cycle: number; fixed: number; broke: number }[];
}

/** A line for each cycle, and a column for each task. */
function mapOf(rows: Row[], cycles: Grid["cycles"]): Html {
  const line = ({ cycle, fixed, broke }: Grid["cycles"][number]): Html => {
    const states = rows.map(({ cells }) => cells.find((cell) => cell.cycle === cycle)?.state);
    const paths = Object.keys(SIGNS).map((state) => {
      const d = states.map((other, x) => (other === state ? `M${x}.5 0v1` : "")).join("");
      return d && html`<path class="${state}" d="${d}"/>`;
    });
    return html`<span>Cycle ${cycle}</span><svg viewBox="0 0 ${rows.length} 1" preserveAspectRatio="none" aria-hidden="true">${paths}</svg><span class="good">${fixed > 0 && `▲ ${whole(fixed)}`}</span><span class="bad">${broke > 0 && `▼ ${whole(broke)}`}</span>`;
  };
  return html`<div class="map">${cycles.map(line)}</div>`;
}

function tableOf(title: string, rows: Row[], cycles: Grid["cycles"], { link, live }: Context): Html {
  function cell({ cells }: Row, cycle: number): Html {
    const found = cells.find((one) => one.cycle === cycle);
    if (!found) return html`<td></td>`;
    const { state, id, before } = found;
    const sign = html`<span role="img" aria-label="${SIGNS[state][1]} in cycle ${cycle}">${SIGNS[state][0]}</span>`;
    const changed = state === "fixed" || state === "broke";
    const pair = { page: "trajectory", id: before ?? undefined, beside: id };
    return html`<td class="${state}">${changed ? link(pair, sign) : live ? link({ page: "trajectory", id }, sign) : sign}</td>`;
  }
  const line = (row: Row): Html =>
    html`<tr>${cycles.map(({ cycle }) => cell(row, cycle))}<th scope="row">${live ? link({ page: "trajectories", task: row.task }, code(row.task)) : code(row.task)} <span>${short(row.prompt, 90)}</span></th></tr>`;
  return html`<div class="scroll" role="region" aria-label="${title} by cycle" tabindex="0"><table class="grid"><thead><tr>${cycles.map(({ cycle }) => html`<th scope="col">${cycle}</th>`)}<th scope="col">Tasks by cycle, regressions first</th></tr></thead><tbody>${rows.map(line)}</tbody></table></div>`;
}

async function gridOf(context: Context, { origin, title, about }: (typeof GRIDS)[number]): Promise<Content> {
  const first = offsetOf({ from: context.address[origin] });
  const [{ rows, cycles: all }] = await context.buffer.query<Grid>(GRID, { origin, first });
  if (!rows) return null;
  const [cycles, { total }] = [all.slice(-CYCLES), rows[0]];
  const mapped = rows.filter((row) => row.mapped);
  const listed = rows
    .filter(({ place }) => place >= first && place < first + ROWS)
    .sort((a, b) => a.place - b.place);
  const legend = Object.entries(SIGNS).map(
    ([state, [sign, meaning]]) => html`<li><i class="${state}">${sign}</i>${meaning}</li>`,
  );
  return card(
    `${title}: ${counted(sum(all.map(({ fixed }) => fixed)), "fix", "fixes")}, ${counted(sum(all.map(({ broke }) => broke)), "regression")}`,
    [
      `${about} Each column of the map is one of ${mapped.length < total ? `${mapped.length} of the ` : ""}${counted(total, "task")}. `,
      all.length > CYCLES && `Only the last ${CYCLES} cycles are drawn. `,
      "A change in the table opens the episodes before and after it.",
    ],
    html`<ul class="legend">${legend}</ul>`,
    mapOf(mapped, cycles),
    tableOf(title, listed, cycles, context),
    pager(context, ROWS, total, origin),
  );
}

export const tasks: Page = async (context) => {
  const grids = await Promise.all(GRIDS.map((grid) => gridOf(context, grid)));
  return grids.some(Boolean) ? grids : empty("No episode has been scored yet.");
};
