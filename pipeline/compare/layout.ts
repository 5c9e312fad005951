/** A comparison's folder: `compare.json`, and an ordinary campaign in `ARM/seed-N` for each arm and seed. */
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { readJson, readVersioned } from "../folder.ts";

export const FORMAT = 1;

export interface Plan {
  format: number;
  /** The first sets the budget, and the others are compared with it. */
  arms: string[];
  /** By dotted key, the settings that every run must have had. */
  settings: Record<string, unknown>;
}

/** Written when a run has spent its budget. */
export interface Finish {
  budget: number;
}

/** What resampling the frozen agent buys. */
export interface Resampling {
  budget: number;
  k: number;
  /** For each test task, whether one of its k episodes succeeded. */
  solved: boolean[];
}

export const planPath = (dir: string): string => join(dir, "compare.json");
export const resamplingPath = (dir: string): string => join(dir, "resampling", "result.json");
export const finishPath = (run: string): string => join(run, "compared.json");
const armFolder = (dir: string, arm: string): string => join(dir, arm.replace(/[^\w.=-]+/g, "_"));
export const runFolder = (dir: string, arm: string, seed: number): string =>
  join(armFolder(dir, arm), `seed-${seed}`);

export const readPlan = (dir: string): Promise<Plan | null> => readVersioned(planPath(dir), FORMAT);

export interface RunFolder {
  seed: number;
  dir: string;
  /** Null until it has finished. */
  budget: number | null;
}

/** The runs of an arm that have begun. */
export async function runsOf(dir: string, arm: string): Promise<RunFolder[]> {
  const names = existsSync(armFolder(dir, arm)) ? await readdir(armFolder(dir, arm)) : [];
  const seeds = names.flatMap((name) => /^seed-(-?\d+)$/.exec(name)?.[1] ?? []).map(Number);
  const runs: RunFolder[] = [];
  for (const seed of seeds.sort((a, b) => a - b)) {
    const folder = runFolder(dir, arm, seed);
    const budget = (await readJson<Finish>(finishPath(folder)))?.budget ?? null;
    if (existsSync(join(folder, "buffer"))) runs.push({ seed, dir: folder, budget });
  }
  return runs;
}
