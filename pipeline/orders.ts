/**
 * A person's choice of harness: an approval or a rollback. It waits in `order.json` until a cycle starts,
 * which takes it by a rename, so it can be given while the campaign runs and is applied exactly once.
 */
import { existsSync } from "node:fs";
import { rename } from "node:fs/promises";
import { join } from "node:path";
import { hasRun, readJson, stepPath, writeJson } from "./folder.ts";

export interface Order {
  version: string;
  note: string;
}

const pending = (dir: string): string => join(dir, "order.json");

export const giveOrder = (dir: string, order: Order): Promise<void> => writeJson(pending(dir), order);
export const pendingOrder = (dir: string): Promise<Order | null> => readJson(pending(dir));

/** The order that this cycle starts from. A cycle that has collected already takes no new one. */
export async function takeOrder(dir: string, cycle: number): Promise<Order | null> {
  if (cycle > 0 && existsSync(pending(dir)) && !hasRun(dir, cycle, "collect")) {
    await rename(pending(dir), stepPath(dir, cycle, "order"));
  }
  return readJson(stepPath(dir, cycle, "order"));
}

/** The order that no finished cycle shows yet. `cycle` is the first that has not finished. */
export async function openOrder(dir: string, cycle: number): Promise<Order | null> {
  return (await pendingOrder(dir)) ?? readJson(stepPath(dir, cycle, "order"));
}
