/**
 * The campaign folder: what it was started with, who is writing it, and the results of finished steps.
 * It holds no absolute path to itself, so it can be moved.
 */
import { existsSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { InputError, messageOf } from "../core/errors.ts";
import { writeWhole } from "../core/files.ts";

const FORMAT = 1;

export interface Manifest {
  format: number;
  /** How many cycles the last run was asked for. */
  cycles: number;
  /** By dotted key, the settings that cannot change without spoiling the curve. */
  fixed: Record<string, unknown>;
}

export async function readJson<T>(path: string): Promise<T | null> {
  if (!existsSync(path)) return null;
  try {
    return JSON.parse(await readFile(path, "utf8"));
  } catch (error) {
    throw new Error(`${path} is damaged: ${messageOf(error)}`);
  }
}

export const writeJson = (path: string, value: unknown): Promise<void> =>
  writeWhole(path, `${JSON.stringify(value, null, 2)}\n`);

export async function readManifest(dir: string): Promise<Manifest | null> {
  const manifest = await readJson<Manifest>(join(dir, "campaign.json"));
  if (manifest && manifest.format > FORMAT) {
    throw new InputError(
      `${dir} has campaign format ${manifest.format}; this coevo reads up to ${FORMAT}. Upgrade it.`,
    );
  }
  return manifest;
}

/** Refuses a folder whose campaign began with other fixed settings. */
export async function checkSame(dir: string, fixed: Manifest["fixed"]): Promise<void> {
  const changes = Object.entries((await readManifest(dir))?.fixed ?? {})
    .filter(([key, value]) => fixed[key] !== value)
    .map(([key, value]) => `  ${key}: was ${value}, is now ${fixed[key]}`);
  if (changes.length > 0) {
    throw new InputError(
      `The campaign in ${dir} began with other settings:\n${changes.join("\n")}\nChange them back, or give another --dir.`,
    );
  }
}

export function writeManifest(dir: string, cycles: number, fixed: Manifest["fixed"]): Promise<void> {
  return writeJson(join(dir, "campaign.json"), { format: FORMAT, cycles, fixed } satisfies Manifest);
}

/** The process that is running this campaign, if it is alive. */
export async function owner(dir: string): Promise<number | null> {
  const pid = Number(await readFile(join(dir, "run.lock"), "utf8").catch(() => ""));
  try {
    return pid > 0 && process.kill(pid, 0) ? pid : null;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM" ? pid : null;
  }
}

/** The folders that this process holds; a lock with its id on any other is from an earlier life. */
const held = new Set<string>();

export async function refuseIfRunning(dir: string): Promise<void> {
  const pid = await owner(dir);
  if (held.has(dir) || (pid && pid !== process.pid)) {
    throw new Error(
      `Process ${pid} is running the campaign in ${dir}. If it is not, delete ${join(dir, "run.lock")}.`,
    );
  }
}

/** Takes the folder for this process, and gives the function that frees it. `dir` is absolute. */
export async function lock(dir: string): Promise<() => Promise<void>> {
  const path = join(dir, "run.lock");
  await refuseIfRunning(dir);
  await mkdir(dir, { recursive: true });
  await rm(path, { force: true });
  await writeFile(path, String(process.pid), { flag: "wx" });
  held.add(dir);
  return async () => {
    held.delete(dir);
    await rm(path, { force: true });
  };
}

const stepPath = (dir: string, cycle: number, step: string): string =>
  join(dir, "steps", `${cycle}-${step}.json`);

export const hasRun = (dir: string, cycle: number, step: string): boolean =>
  existsSync(stepPath(dir, cycle, step));

/** Runs a step of a cycle unless it has finished before, and gives its result either way. */
export async function once<T>(
  dir: string,
  cycle: number,
  step: string,
  run: () => Promise<T>,
): Promise<{ result: T; seconds: number }> {
  const path = stepPath(dir, cycle, step);
  const finished = await readJson<{ result: T; seconds: number }>(path);
  if (finished) return finished;
  const start = performance.now();
  const entry = { result: await run(), seconds: (performance.now() - start) / 1000 };
  await writeJson(path, entry);
  return entry;
}
