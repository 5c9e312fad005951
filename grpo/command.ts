/** The command trainer: writes a batch, runs the user's program, and takes a checkpoint back. */
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { messageOf } from "../core/errors.ts";
import { fileHash } from "../core/files.ts";
import { runCommand } from "../core/process.ts";
import { hashOf } from "../core/random.ts";
import { eachWeight } from "../models/embedded/safetensors.ts";
import { arrowFormat } from "./export/native.ts";
import { writeShards } from "./export/write.ts";
import type { Group } from "./groups.ts";
import type { Reach } from "./rows.ts";
import type { TrainSettings } from "./settings.ts";
import { Health, stepsOf, type UpdateReport } from "./update.ts";

export interface Order {
  /** The base model's name, and the version and folder of the checkpoint to start from. */
  model: string;
  parent: string;
  parentFolder: string | null;
  groups: Group[];
  reach: Reach;
  settings: TrainSettings & { command: NonNullable<TrainSettings["command"]> };
  cycle: number;
  seed: number;
  /** The campaign folder. */
  dir: string;
  /** Values that must not reach the trainer's log. */
  secrets: string[];
}

/** Optional. For each step, its loss and each episode's log-ratios on the tokens that carry loss. */
const Report = z.object({
  steps: z.array(z.object({ loss: z.number(), log_ratios: z.record(z.string(), z.array(z.number())) })),
});

/** The hash of the checkpoint's weights, once they are known to be whole and finite. */
async function versionOf(folder: string): Promise<string> {
  const files = (await readdir(folder))
    .filter((name) => /^(adapter_)?model.*\.safetensors$/.test(name))
    .sort();
  if (files.length === 0)
    throw new Error(`it wrote no adapter_model.safetensors or model*.safetensors to ${folder}`);
  const hashes: string[] = [];
  for (const file of files) {
    for await (const [name, { data }] of eachWeight(join(folder, file))) {
      if (!data.every(Number.isFinite)) throw new Error(`${name} in its ${file} is NaN or infinite`);
    }
    hashes.push(await fileHash(join(folder, file)));
  }
  return `m-${hashOf(hashes).slice(0, 10)}`;
}

async function healthOf(path: string, { settings, parent, cycle, groups }: Order): Promise<Health> {
  const health = new Health(settings, parent, cycle);
  if (!existsSync(path)) return health;
  const { data, error } = Report.safeParse(JSON.parse(await readFile(path, "utf8")));
  if (error) throw new Error(`${path}: ${error.issues[0].path.join(".")}: ${error.issues[0].message}`);
  const episodes = new Map(
    groups.flatMap((group) => group.episodes).map((episode) => [episode.trajectory.id, episode]),
  );
  for (const step of data.steps) {
    for (const [id, logRatios] of Object.entries(step.log_ratios)) {
      const episode = episodes.get(id);
      if (!episode) throw new Error(`${path}: the trajectory ${id} was not in the batch`);
      health.see(episode, logRatios);
    }
    health.endStep(step.loss);
  }
  return health;
}

/** Leaves the checkpoint in `models/VERSION`. On any failure it leaves none, and keeps the batch to look at. */
export async function trainByCommand(order: Order): Promise<{ version: string; report: UpdateReport }> {
  const { groups, settings, dir } = order;
  const { command, ...maths } = settings;
  await rm(join(dir, "training"), { recursive: true, force: true });
  const batch = join(dir, "training", "batch");
  await mkdir(batch, { recursive: true });
  // A trainer that outlived a killed run may still be writing to its own.
  const out = join(dir, "training", `out-${randomUUID()}`);
  await mkdir(out);
  const written = await writeShards(groups, arrowFormat, order.reach, () => join(batch, "rows.arrow"));
  const steps = stepsOf(groups, settings, order.seed).map((step) => step.map(({ id }) => id));
  const manifest = { model: order.model, seed: order.seed, settings: maths, steps, ...written };
  await writeFile(join(batch, "manifest.json"), `${JSON.stringify(manifest, null, 2)}\n`);

  const variables = { COEVO_BATCH: batch, COEVO_PARENT: order.parentFolder ?? "", COEVO_OUT: out };
  try {
    await runCommand(command.run, variables, command.timeout, join(dir, "trainer.log"), order.secrets);
    const version = await versionOf(out);
    const health = await healthOf(join(out, "report.json"), order);
    const folder = join(dir, "models", version);
    await mkdir(join(dir, "models"), { recursive: true });
    if (!existsSync(folder)) await rename(out, folder);
    await rm(join(dir, "training"), { recursive: true });
    const { tokens, lossTokens } = written.counts;
    const report = health.report(groups, tokens * settings.epochs);
    return {
      version,
      report: { ...report, steps: report.steps || steps.length, lossTokens: lossTokens * settings.epochs },
    };
  } catch (error) {
    throw new Error(
      `The trainer failed: ${messageOf(error)}\nThe model ${order.parent} stays in use, and the same command goes on from here.`,
    );
  }
}
