/** What a campaign has spent, and what its next cycle is likely to. */
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import type { Config } from "../config.ts";
import { priced, readUsage } from "../usage.ts";
import { MEASURES, SCOPES, type Spend, sumOf, type Totals } from "./caps.ts";
import { readTotals } from "./ledger.ts";

export interface Outlook {
  /** `cycle` is the one under way. */
  spent: Totals;
  /** The last whole cycle at the config's prices. Null until one has collected. */
  nextCycle: Spend | null;
  /** The caps that such a cycle would pass, like `cycle.cost`. */
  overCaps: string[];
}

export async function outlookOf(buffer: ReplayBuffer, config: Config | null): Promise<Outlook> {
  const spent = await readTotals(buffer);
  const [last] = await buffer.query<{ cycle: number; seconds: number }>(
    "SELECT cycle, seconds FROM cycles WHERE train_reward IS NOT NULL ORDER BY cycle DESC LIMIT 1",
  );
  if (!last) return { spent, nextCycle: null, overCaps: [] };
  const roles = (await readUsage(buffer, last.cycle)).map((usage) => ({
    calls: usage.calls,
    tokens: usage.promptTokens + usage.completionTokens,
    cost: (config ? priced(config, usage) : usage).cost ?? 0,
  }));
  const nextCycle = sumOf(...roles, { seconds: last.seconds });
  const overCaps = SCOPES.flatMap((scope) =>
    MEASURES.filter((measure) => {
      const earlier = spent[scope][measure] - spent.cycle[measure];
      return earlier + nextCycle[measure] > (config?.budget[scope][measure] ?? Number.POSITIVE_INFINITY);
    }).map((measure) => `${scope}.${measure}`),
  );
  return { spent, nextCycle, overCaps };
}
