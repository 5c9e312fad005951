import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

export async function millisecondsOf(action: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

export async function medianMs(action: () => Promise<unknown>, runs = 7): Promise<number> {
  const timings: number[] = [];
  for (let run = 0; run < runs; run++) timings.push(await millisecondsOf(action));
  return timings.sort((a, b) => a - b)[runs >> 1];
}

export function bytesIn(folder: string): number {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  return entries.reduce((bytes, entry) => bytes + statSync(join(entry.parentPath, entry.name)).size, 0);
}
