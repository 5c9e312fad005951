/** What the campaign has spent: by role, and by the step that ran the episodes. */

import { percent } from "../../text.ts";
import { readUsage, tokensIn, type Usage } from "../../usage.ts";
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
import { ORIGINS, type Page } from "../page.ts";

const costOf = (usage: Usage[]): string =>
  usage.some(({ cost }) => cost !== null) ? money(sum(usage.map(({ cost }) => cost))) : "no price";

export const cost: Page = async ({ buffer }) => {
  const [usage, byCycle, updates, cycles, steps] = await Promise.all([
    readUsage(buffer),
    buffer.records("usage", "cycle IN (SELECT cycle FROM cycles)"),
    buffer.records("updates"),
    buffer.records("cycles"),
    buffer.query<{ cycle: number; name: string; value: number; episodes: number }>(
      `SELECT cycle, origin AS name, coalesce(sum(prompt_tokens + completion_tokens), 0) AS value, count(*) AS episodes
       FROM trajectories GROUP BY ALL ORDER BY cycle`,
    ),
  ]);
  if (usage.length + steps.length === 0) return empty("No model call has been stored yet.");
  const roles = usage.map(({ role }) => role);
  const origins = ORIGINS.map((name, colour) => ({
    name,
    colour,
    rows: steps.filter((step) => step.name === name),
  })).filter(({ rows }) => rows.length > 0);
  const stored = sum(steps.map(({ value }) => value));

  const byRole = card(
    "Tokens by role",
    "The model calls of finished cycles. A replayed turn is free, and is not counted.",
    legend(roles.map((role, colour) => [role, colour])),
    stackChart(
      "Tokens by role and cycle",
      roles.flatMap((name, colour) =>
        byCycle
          .filter(({ role }) => role === name)
          .map((row) => ({ name, colour, cycle: row.cycle, value: tokensIn([row]) })),
      ),
      compact,
      "half",
    ),
    table("Cost by role", usage, {
      Role: ({ role }) => short(role, 40),
      "#Calls": ({ calls }) => whole(calls),
      "#Prompt": ({ promptTokens }) => whole(promptTokens),
      "#Completion": ({ completionTokens }) => whole(completionTokens),
      "#Cost": (row) => costOf([row]),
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
  const unpriced = usage.filter((row) => row.cost === null).map(({ role }) => role);
  return [
    tiles([
      ["Tokens", compact(tokensIn(usage)), counted(sum(usage.map(({ calls }) => calls)), "model call")],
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
