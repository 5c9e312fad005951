/** A campaign: checks its inputs, takes its folder, and runs the cycles that do not exist yet. */
import { basename, join, resolve } from "node:path";
import { ReplayBuffer } from "../buffer/buffer.ts";
import { InputError } from "../core/errors.ts";
import { type CycleRecord, SPLITS, type Split } from "../core/types.ts";
import { advantagesView } from "../grpo/advantages.ts";
import { fewestTasks } from "../harness/gate/paired-test.ts";
import { type HarnessSet, readHarnessSet } from "../harness/variants.ts";
import type { Environment } from "../tasks/environment.ts";
import { errands } from "../tasks/errands/suite.ts";
import { tasksFile } from "../tasks/file.ts";
import { saveHarness } from "./agents.ts";
import { type Config, evolves } from "./config.ts";
import { runCycle } from "./cycle.ts";
import type { Listener } from "./events.ts";
import { checkSame, lock, type Manifest, writeJson, writeManifest } from "./folder.ts";
import { BASE, type Policy } from "./policy.ts";
import { readCycles } from "./status.ts";

export interface Campaign {
  config: Config;
  dir: string;
  buffer: ReplayBuffer;
  environment: Environment;
  policy: Policy;
  emit: Listener;
}

export interface RunOptions {
  dir: string;
  onEvent?: Listener;
  /** Takes the place of the config's policy. */
  policy?: Policy;
}

export interface Inputs {
  environment: Environment;
  harness: HarnessSet;
  sizes: Record<Split, number>;
  fixed: Manifest["fixed"];
}

/** Reads and checks the tasks and the seed harness, and that they suit `dir`. It writes nothing. */
export async function checkCampaign(config: Config, dir: string): Promise<Inputs> {
  const { tasks, rollout, train } = config;
  const environment = tasks.suite ? errands(tasks) : await tasksFile(tasks.file);
  const harness = await readHarnessSet(config.harness);
  const sizes = { train: 0, validation: 0, test: 0 };
  for (const { split } of environment.tasks) sizes[split]++;
  const needed = {
    train: 1,
    validation: evolves(config) && config.gate.rule === "paired" ? fewestTasks(config.gate) : 1,
    test: 1,
  };
  const short = SPLITS.find((split) => sizes[split] < needed[split]);
  if (short) {
    throw new InputError(
      `${tasks.suite ?? tasks.file}: the ${short} split has ${sizes[short]} tasks, and this campaign needs at least ${needed[short]}.`,
    );
  }
  const fixed = {
    mode: config.mode,
    seed: config.seed,
    tasks: environment.fingerprint.slice(0, 10),
    harness: harness.version,
    "policy.model": basename(config.policy.model),
    "rollout.evalTemperature": rollout.evalTemperature,
    "rollout.maxTokens": rollout.maxTokens,
    "rollout.maxTurns": rollout.maxTurns,
    "train.rank": train.rank,
    "train.layers": train.layers,
  };
  await checkSame(dir, fixed);
  return { environment, harness, sizes, fixed };
}

/** Runs until cycle `config.cycles` exists, going on from whatever `dir` holds. Gives all its cycles. */
export async function runCampaign(config: Config, options: RunOptions): Promise<CycleRecord[]> {
  const dir = resolve(options.dir);
  const emit = options.onEvent ?? (() => {});
  const { environment, harness, fixed } = await checkCampaign(config, dir);
  const policy =
    options.policy ?? (await (await import("./embedded-policy.ts")).embeddedPolicy(config, dir, emit));
  const unlock = await lock(dir);
  let buffer: ReplayBuffer | undefined;
  try {
    await writeManifest(dir, config.cycles, fixed);
    await writeJson(
      join(dir, "tasks.json"),
      Object.fromEntries(environment.tasks.map(({ id, split }) => [id, split])),
    );
    await saveHarness(dir, harness);
    buffer = await ReplayBuffer.open(dir, { create: true });
    await buffer.defineView(
      "advantages",
      advantagesView({ ...config.train, scale: "std", tokenizer: policy.tokenizer }),
    );
    const campaign: Campaign = { config, dir, buffer, environment, policy, emit };
    const cycles = await readCycles(buffer);
    while (cycles.length <= config.cycles) {
      const start = cycles.at(-1) ?? {
        harnessVersion: harness.version,
        modelVersion: BASE,
        bestModelVersion: BASE,
      };
      cycles.push(await runCycle(campaign, cycles.length, start));
    }
    return cycles;
  } finally {
    await buffer?.close();
    await unlock();
  }
}
