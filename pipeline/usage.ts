/** Model calls, tokens and cost by role: `policy`, `meta`, or a name among the config's `models`. */
import type { ReplayBuffer } from "../buffer/buffer.ts";
import type { UsageRecord } from "../core/types.ts";
import { costOf, endpointsOf } from "./budget/prices.ts";
import type { Campaign } from "./campaign.ts";
import type { Config } from "./config.ts";

export type Usage = Omit<UsageRecord, "cycle">;

const TOKENS = `coalesce(sum(prompt_tokens), 0) AS promptTokens, coalesce(sum(completion_tokens), 0) AS completionTokens`;

/** The cost is null for a role without a price. */
export function priced(config: Config, usage: Omit<Usage, "cost">): Usage {
  const price = endpointsOf(config)[usage.role]?.price;
  const cost = price && costOf(price, usage.promptTokens, usage.completionTokens);
  return { ...usage, cost: cost ?? null };
}

export const tokensIn = (usage: Pick<Usage, "promptTokens" | "completionTokens">[]): number =>
  usage.reduce((sum, { promptTokens, completionTokens }) => sum + promptTokens + completionTokens, 0);

/** Stores a cycle's usage, and gives its tokens. A replayed turn cost nothing. */
export async function recordUsage({ buffer, config }: Campaign, cycle: number): Promise<number> {
  const rows = await buffer.query<Omit<Usage, "cost">>(
    `SELECT role, count(*) AS calls, ${TOKENS} FROM (
       SELECT coalesce(model, 'policy') AS role, prompt_tokens, completion_tokens FROM turns
       WHERE cycle = $cycle AND origin <> 'import' AND NOT replayed
       UNION ALL SELECT 'meta', prompt_tokens, completion_tokens FROM meta_calls WHERE cycle = $cycle)
     GROUP BY role`,
    { cycle },
  );
  await buffer.record(
    "usage",
    rows.map((row) => ({ ...priced(config, row), cycle })),
  );
  return tokensIn(rows);
}

/** Of one finished cycle, or of all. */
export function readUsage(buffer: ReplayBuffer, cycle?: number): Promise<Usage[]> {
  return buffer.query<Usage>(
    `SELECT role, sum(calls) AS calls, ${TOKENS}, sum(cost) AS cost FROM usage SEMI JOIN cycles USING (cycle)
     WHERE ${cycle === undefined ? "true" : `cycle = ${cycle}`} GROUP BY role ORDER BY role <> 'policy', role`,
  );
}
