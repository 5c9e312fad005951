/** Training health: what each model update trained on, and how far it moved from the model that sampled. */
import type { UpdateRecord } from "../../../core/types.ts";
import { percent } from "../../text.ts";
import { trendChart } from "../charts.ts";
import {
  badge,
  card,
  compact,
  counted,
  empty,
  html,
  precise,
  short,
  sum,
  table,
  tiles,
  whole,
  wholePercent,
} from "../html.ts";
import type { Page } from "../page.ts";

interface Trend {
  title: string;
  about: string;
  value(update: UpdateRecord): number | null;
  format(value: number): string;
}

function oldestRatio({ ratioByAge }: UpdateRecord): number | null {
  return Object.values<number>(JSON.parse(ratioByAge) ?? {}).at(-1) ?? null;
}

const TRENDS: Trend[] = [
  {
    title: "Groups with a signal",
    about: "Tasks whose rewards differ. With few, there is little to learn.",
    value: (u) => u.groups,
    format: compact,
  },
  {
    title: "Groups across harnesses",
    about: "The share whose episodes come from several harness versions.",
    value: (u) => u.crossHarnessGroups / u.groups,
    format: wholePercent,
  },
  {
    title: "Loss",
    about: "The mean over an update's steps. It stays near 0 by design.",
    value: (u) => u.loss,
    format: precise,
  },
  {
    title: "KL from the sampler",
    about: "How far the model is from those that made its episodes.",
    value: (u) => u.kl,
    format: precise,
  },
  {
    title: "Clipped tokens",
    about: "A high share means that steps are too large, or episodes too old.",
    value: (u) => u.clipFraction,
    format: percent,
  },
  {
    title: "Sampler and trainer gap",
    about: "The largest difference in log-prob under the same weights.",
    value: (u) => u.mismatch,
    format: precise,
  },
];

export const training: Page = async ({ buffer }) => {
  const updates = await buffer.records("updates");
  if (updates.length === 0) return empty("The model has not been updated in this folder.");
  const total = (
    key: "groups" | "crossHarnessGroups" | "crossOnlyGroups" | "tokens" | "lossTokens" | "steps" | "episodes",
  ): number => sum(updates.map((update) => update[key]));
  const trends = TRENDS.map(({ title, about, value, format }) => {
    const values = updates.map((update) => ({ cycle: update.cycle, value: value(update) }));
    return (
      values.some((point) => point.value !== null) && card(title, about, trendChart(title, values, format))
    );
  });
  return [
    tiles([
      [
        "Updates served",
        `${updates.filter(({ served }) => served).length} of ${updates.length}`,
        counted(total("steps"), "optimiser step"),
      ],
      ["Groups trained on", whole(total("groups")), counted(total("episodes"), "episode")],
      [
        "Across harnesses",
        wholePercent(total("crossHarnessGroups") / total("groups")),
        `${whole(total("crossOnlyGroups"))} had a signal only for that`,
      ],
      ["Tokens with loss", compact(total("lossTokens")), `of ${compact(total("tokens"))} through the model`],
    ]),
    html`<div class="columns thirds">${trends}</div>`,
    card(
      "Updates",
      "A new model is served unless it is provably worse on validation tasks. The ratio is that of the update's oldest episodes: near 1, they are still on-policy.",
      table("Model updates", updates, {
        "#Cycle": ({ cycle }) => cycle,
        Model: ({ served }) => (served ? badge("✓ served", "good") : badge("✗ withheld", "bad")),
        "#Groups": ({ groups }) => whole(groups),
        "#Steps": ({ steps }) => whole(steps),
        "#Loss": ({ loss }) => precise(loss),
        "#KL": ({ kl }) => precise(kl),
        "#Clipped": ({ clipFraction }) => percent(clipFraction),
        "#Gap": ({ mismatch }) => precise(mismatch),
        "#Ratio": (update) => oldestRatio(update)?.toFixed(3),
        Gate: ({ reason }) => short(reason),
      }),
    ),
  ];
};
