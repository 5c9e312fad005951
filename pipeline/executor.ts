/** Where episodes run: in this process, or on workers. */
import type { Campaign } from "./campaign.ts";

export interface Executor {
  close(): Promise<void>;
}

export async function openExecutor(_campaign: Omit<Campaign, "executor">): Promise<Executor> {
  return { close: async () => {} };
}
