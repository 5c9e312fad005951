/**
 * The campaign folder: what it was started with, who is writing it, and the results of finished steps.
 * It holds no absolute path to itself, so it can be moved.
 */
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { type ReplayBuffer, withBuffer } from "../buffer/buffer.ts";
import { InputError, messageOf } from "../core/errors.ts";
import { writeWhole } from "../core/files.ts";
import { isLocked } from "./run/lock.ts";

const FORMAT = 1;

export interface Manifest {
  format: number;
  /** How many cycles the last run was asked for. Null until a run that ends by another rule has ended. */
  cycles: number | null;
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

/** Refuses a file that a later release wrote in a format after `known`. */
export async function readVersioned<T extends { format: number }>(
  path: string,
  known: number,
): Promise<T | null> {
  const value = await readJson<T>(path);
  if (value && value.format > known)
    throw new InputError(`${path} has format ${value.format}; this coevo reads up to ${known}. Upgrade it.`);
  return value;
}

export const readManifest = (dir: string): Promise<Manifest | null> =>
  readVersioned(join(dir, "campaign.json"), FORMAT);

/** Opens a campaign's buffer for as long as `use` runs. */
export async function withCampaign<T>(
  dir: string,
  use: (buffer: ReplayBuffer, manifest: Manifest) => Promise<T>,
): Promise<T> {
  const manifest = await readManifest(dir);
  if (!manifest)
    throw new InputError(`${dir} holds no campaign. Start one with coevo run, or give another --dir.`);
  return withBuffer(dir, (buffer) => use(buffer, manifest));
}

/** A line for each of the settings that has another value now. */
export function changesIn(
  before: Record<string, unknown>,
  now: Record<string, unknown>,
  keys = Object.keys(before),
): string[] {
  return keys
    .filter((key) => before[key] !== now[key])
    .map((key) => `  ${key}: was ${before[key]}, is now ${now[key]}`);
}

/** Refuses a folder whose campaign began with other fixed settings. */
export async function checkSame(dir: string, fixed: Manifest["fixed"]): Promise<void> {
  const manifest = await readManifest(dir);
  if (!manifest) return;
  const changes = changesIn({ agent: "none", ...manifest.fixed }, fixed);
  if (manifest.fixed.tasks !== fixed.tasks)
    changes.push(
      "  (It has recorded only a hash of its tasks. After one run with them, tasks may be added and changed.)",
    );
  if (changes.length > 0) {
    throw new InputError(
      `The campaign in ${dir} began with other settings:\n${changes.join("\n")}\nChange them back, or give another --dir.`,
    );
  }
}

export function writeManifest(
  dir: string,
  cycles: Manifest["cycles"],
  fixed: Manifest["fixed"],
): Promise<void> {
  return writeJson(join(dir, "campaign.json"), { format: FORMAT, cycles, fixed } satisfies Manifest);
}

/** A campaign has at most one process in each: its writer, and its scheduler. */
export type Role = "run" | "schedule";

export const lockOf = (dir: string, role: Role): string => join(dir, `${role}.lock`);
export const stateOf = (dir: string, role: Role): string => join(dir, `${role}.json`);

export const isRunning = (dir: string): boolean => isLocked(lockOf(dir, "run"));

export async function busy(dir: string, role: Role): Promise<Error> {
  const pid = (await readJson<{ pid: number }>(stateOf(dir, role)))?.pid;
  const verb = role === "run" ? "running" : "scheduling";
  return new Error(`${pid ? `Process ${pid}` : "Another process"} is ${verb} the campaign in ${dir}.`);
}

export async function refuseIfRunning(dir: string): Promise<void> {
  if (isRunning(dir)) throw await busy(dir, "run");
}

export const stepPath = (dir: string, cycle: number, step: string): string =>
  join(dir, "steps", `${cycle}-${step}.json`);

export const hasRun = (dir: string, cycle: number, step: string): boolean =>
  existsSync(stepPath(dir, cycle, step));

export const hasBegun = (dir: string, cycle: number): boolean =>
  hasRun(dir, cycle, "spend") || hasRun(dir, cycle, "collect");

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
