/** What the campaign has spent: by role, and by the step that ran the episodes. */
import type { UsageRecord } from "../../../core/types.ts";
import { percent } from "../../text.ts";
import { stackChart } from "../charts.ts";
import {
  card,
  columns,
  compact,
  counted,
  empty,
  legend,
  money,
  precise,
  short,
  sum,
  table,
  tiles,
  whole,
} from "../html.ts";
import type { Page } from "../page.ts";

const ORIGINS = ["collect", "screen", "gate", "measure", "import"];

const tokensOf = (rows: UsageRecord[]): number =>
  sum(rows.map((row) => row.promptTokens + row.completionTokens));
const costOf = (rows: UsageRecord[]): string =>
  rows.some(({ cost }) => cost !== null) ? money(sum(rows.map(({ cost }) => cost))) : "no price";

export const cost: Page = async ({ buffer }) => {
  const [usage, updates, cycles, steps] = await Promise.all([
    buffer.records("usage"),
    buffer.records("updates"),
    buffer.records("cycles"),
    buffer.query<{ cycle: number; name: string; value: number; episodes: number }>(
      `SELECT cycle, origin AS name, coalesce(sum(prompt_tokens + completion_tokens), 0) AS value, count(*) AS episodes
       FROM trajectories GROUP BY ALL ORDER BY cycle`,
    ),
  ]);
  if (usage.length + steps.length === 0) return empty("No model call has been stored yet.");
  const roles = [...new Set(usage.map(({ role }) => role))]
    .sort((a, b) => Number(b === "policy") - Number(a === "policy"))
    .map((name, colour) => ({ name, colour, rows: usage.filter(({ role }) => role === name) }));
  const origins = ORIGINS.map((name, colour) => ({
    name,
    colour,
    rows: steps.filter((step) => step.name === name),
  })).filter(({ rows }) => rows.length > 0);
  const stored = sum(steps.map(({ value }) => value));

  const byRole = card(
    "Tokens by role",
    "The model calls of finished cycles. A replayed turn is free, and is not counted.",
    legend(roles.map(({ name, colour }) => [name, colour])),
    stackChart(
      "Tokens by role and cycle",
      roles.flatMap(({ name, colour, rows }) =>
        rows.map((row) => ({ name, colour, cycle: row.cycle, value: tokensOf([row]) })),
      ),
      compact,
      "half",
    ),
    table("Cost by role", roles, {
      Role: ({ name }) => short(name, 40),
      "#Calls": ({ rows }) => whole(sum(rows.map(({ calls }) => calls))),
      "#Prompt": ({ rows }) => whole(sum(rows.map(({ promptTokens }) => promptTokens))),
      "#Completion": ({ rows }) => whole(sum(rows.map(({ completionTokens }) => completionTokens))),
      "#Cost": ({ rows }) => costOf(rows),
    }),
  );
  const byStep = card(
    "Tokens by step",
    "All stored episodes, with their replayed turns and the cycle under way.",
    legend(origins.map(({ name, colour }) => [name, colour])),
    stackChart(
      "Tokens by step and cycle",
      origins.flatMap(({ colour, rows }) => rows.map((row) => ({ ...row, colour }))),
      compact,
      "half",
    ),
    table("Tokens by step", origins, {
      Step: ({ name }) => name,
      "#Episodes": ({ rows }) => whole(sum(rows.map(({ episodes }) => episodes))),
      "#Tokens": ({ rows }) => whole(sum(rows.map(({ value }) => value))),
      "#Share": ({ rows }) => percent(stored > 0 ? sum(rows.map(({ value }) => value)) / stored : null),
    }),
  );
  if (usage.length === 0) return byStep;
  const unpriced = roles.filter(({ rows }) => rows.every((row) => row.cost === null)).map(({ name }) => name);
  return [
    tiles([
      ["Tokens", compact(tokensOf(usage)), counted(sum(usage.map(({ calls }) => calls)), "model call")],
      [
        "Cost",
        costOf(usage),
        unpriced.length > 0
          ? `no price is set for ${short(unpriced.join(", "), 40)}`
          : "at the config's prices",
      ],
      [
        "Training tokens",
        compact(sum(updates.map(({ tokens }) => tokens))),
        counted(updates.length, "update"),
      ],
      [
        "Time",
        `${precise(sum(cycles.map(({ seconds }) => seconds)) / 60)} min`,
        "in the steps of finished cycles",
      ],
    ]),
    columns(byRole, byStep),
  ];
};
