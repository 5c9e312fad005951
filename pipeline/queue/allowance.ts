/**
 * The budget, across workers. They count their spending in one hash, beside the campaign's last statement: its
 * totals, and how much of those counts they include. The true totals are those plus the rest of the counts.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { MEASURES, type Spend, sumOf, type Totals } from "../budget/caps.ts";
import type { Ledger } from "../budget/meter.ts";
import { Lost } from "./files.ts";
import { KEEP_SECONDS, repliesOf, SILENCE_MS } from "./redis.ts";

interface Statement {
  /** In seconds, on Redis's clock. */
  at: number;
  seen: Spend;
  totals: Totals;
}

const PAUSE_MS = 200;

async function read(redis: Redis, key: string) {
  const replies = await repliesOf(redis.pipeline().hgetall(key).time());
  const [fields, [seconds, micros]] = replies as [Record<string, string>, string[]];
  const statement: Statement | undefined = fields.statement ? JSON.parse(fields.statement) : undefined;
  const [counted, unseen] = [sumOf(), sumOf()];
  for (const measure of MEASURES) {
    const [count, seen] = [Number(fields[measure] ?? 0), statement?.seen[measure] ?? 0];
    counted[measure] = count;
    // The counts start again when Redis loses its data.
    unseen[measure] = count < seen ? count : count - seen;
  }
  return { statement, counted, unseen, now: Number(seconds) + Number(micros) / 1e6 };
}

/** The campaign's side. `book` takes what the workers have spent and gives the totals, or null to leave it for later. */
export async function settle(
  redis: Redis,
  key: string,
  book: (spend: Spend) => Totals | null,
): Promise<void> {
  const { counted, unseen, now } = await read(redis, key);
  const totals = book(unseen);
  if (!totals) return;
  const statement: Statement = { at: now, seen: counted, totals };
  await repliesOf(redis.multi().hset(key, "statement", JSON.stringify(statement)).expire(key, KEEP_SECONDS));
}

/** The worker's side. */
export function sharedLedger(redis: Redis, key: string): Ledger {
  return {
    async read() {
      for (let waited = 0; waited < SILENCE_MS; waited += PAUSE_MS) {
        const { statement, unseen, now } = await read(redis, key);
        if (statement) {
          const { campaign, cycle } = statement.totals;
          const since = { ...unseen, seconds: now - statement.at };
          return { campaign: sumOf(campaign, since), cycle: sumOf(cycle, since) };
        }
        await sleep(PAUSE_MS);
      }
      throw new Lost(key);
    },
    async add(spend) {
      const batch = redis.multi();
      for (const [measure, amount] of Object.entries(spend)) batch.hincrbyfloat(key, measure, amount);
      await repliesOf(batch.expire(key, KEEP_SECONDS));
    },
  };
}
