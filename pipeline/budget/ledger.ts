/**
 * A campaign's spending, in one small file per cycle. Each change overwrites the file in a single write,
 * which a kill cannot tear or lose, so calls count even if their episode was never stored.
 */
import { closeSync, existsSync, openSync, writeSync } from "node:fs";
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import { writeWhole } from "../../core/files.ts";
import { readJson, stepPath } from "../folder.ts";
import { type Spend, sumOf, type Totals } from "./caps.ts";
import type { Ledger } from "./meter.ts";

const CLOCK_MS = 1000;

const padded = (spend: Spend): string => JSON.stringify(spend).padEnd(160);

/** What the stored calls of each finished cycle came to. */
function storedSpend(buffer: ReplayBuffer): Promise<Spend[]> {
  return buffer.query<Spend>(
    `SELECT coalesce(sum(cost), 0) AS cost, any_value(tokens) AS tokens, coalesce(sum(calls), 0) AS calls,
       any_value(seconds) AS seconds
     FROM cycles LEFT JOIN usage USING (cycle) GROUP BY cycle ORDER BY cycle`,
  );
}

/** `cycle` is the first that has not finished. A finished one without a file counts with its stored calls. */
export async function readTotals(buffer: ReplayBuffer): Promise<Totals> {
  const spends: Spend[] = [];
  for (const [cycle, stored] of [...(await storedSpend(buffer)), sumOf()].entries())
    spends.push((await readJson<Spend>(stepPath(buffer.dir, cycle, "spend"))) ?? stored);
  return { campaign: spends.reduce((sum, spend) => sumOf(sum, spend)), cycle: spends[spends.length - 1] };
}

export class FolderLedger implements Ledger {
  #totals: Totals;
  #file: number | null = null;
  #clock = 0;

  constructor(
    private readonly dir: string,
    totals: Totals,
  ) {
    this.#totals = totals;
  }

  read(): Totals {
    return this.#totals;
  }

  /** The time since the last change is added too. Outside a cycle nothing counts. */
  add(spend: Partial<Spend>): void {
    if (this.#file === null) return;
    const now = performance.now();
    const time = { seconds: (now - this.#clock) / 1000 };
    this.#clock = now;
    const { campaign, cycle } = this.#totals;
    this.#totals = { campaign: sumOf(campaign, spend, time), cycle: sumOf(cycle, spend, time) };
    writeSync(this.#file, padded(this.#totals.cycle), 0);
  }

  /** Books to `cycle` all that is spent while `run` runs, and starts the next cycle at zero. */
  async during<T>(cycle: number, run: () => Promise<T>): Promise<T> {
    const path = stepPath(this.dir, cycle, "spend");
    if (!existsSync(path)) await writeWhole(path, padded(sumOf()));
    const file = openSync(path, "r+");
    [this.#file, this.#clock] = [file, performance.now()];
    const timer = setInterval(() => this.add({}), CLOCK_MS);
    try {
      return await run();
    } finally {
      clearInterval(timer);
      this.add({});
      this.#file = null;
      this.#totals = { ...this.#totals, cycle: sumOf() };
      closeSync(file);
    }
  }
}
