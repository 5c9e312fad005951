/** What a campaign may spend, and the rule that says when it has. */

import { BudgetSpent } from "../../core/errors.ts";
import type { BudgetSettings } from "./settings.ts";

export const MEASURES = ["cost", "tokens", "calls", "seconds"] as const;
export const SCOPES = ["campaign", "cycle"] as const;

export type Spend = Record<(typeof MEASURES)[number], number>;
/** `campaign` includes `cycle`, which is the one under way. */
export type Totals = Record<(typeof SCOPES)[number], Spend>;

export function sumOf(...parts: Partial<Spend>[]): Spend {
  const sum = { cost: 0, tokens: 0, calls: 0, seconds: 0 };
  for (const part of parts) for (const measure of MEASURES) sum[measure] += part[measure] ?? 0;
  return sum;
}

export function refuseIfSpent(budget: BudgetSettings, totals: Totals): void {
  for (const scope of SCOPES) {
    const measure = MEASURES.find(
      (name) => totals[scope][name] >= (budget[scope][name] ?? Number.POSITIVE_INFINITY),
    );
    if (measure)
      throw new BudgetSpent(
        `budget.${scope}.${measure} of ${budget[scope][measure]} is spent. Raise it, and the campaign goes on from here.`,
      );
  }
}

/** A spent budget reaches us as the cause of a model's failure. */
export function spentIn(error: unknown): BudgetSpent | null {
  if (error instanceof BudgetSpent) return error;
  return error instanceof Error ? spentIn(error.cause) : null;
}
