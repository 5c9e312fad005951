import { z } from "zod";

const cap = z.number().positive().optional();
const Caps = z.strictObject({ cost: cap, tokens: cap, calls: cap, seconds: cap }).prefault({});

export const BudgetSettings = z.strictObject({ cycle: Caps, campaign: Caps });
export type BudgetSettings = z.output<typeof BudgetSettings>;
