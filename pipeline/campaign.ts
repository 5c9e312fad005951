/** A campaign: checks its inputs, takes its folder, and runs the cycles that do not exist yet. */
import { join, resolve } from "node:path";
import { ReplayBuffer } from "../buffer/buffer.ts";
import { InputError } from "../core/errors.ts";
import { type CycleRecord, SPLITS, type Split } from "../core/types.ts";
import { advantagesView } from "../grpo/advantages.ts";
import { fewestTasks } from "../harness/gate/paired-test.ts";
import { without } from "../harness/harness.ts";
import { type HarnessSet, readHarnessSet } from "../harness/variants.ts";
import { identityOf } from "../models/model.ts";
import type { Environment } from "../tasks/environment.ts";
import { loadTasks, nameOf } from "../tasks/sources.ts";
import { saveHarness } from "./agents.ts";
import { FolderLedger, readTotals } from "./budget/ledger.ts";
import { meterOf } from "./budget/meter.ts";
import { type Config, evolves, isDeterministic, trains } from "./config.ts";
import { runCycle } from "./cycle.ts";
import type { Listener } from "./events.ts";
import { type Executor, openExecutor } from "./executor.ts";
import {
  checkSame,
  hasRun,
  lock,
  type Manifest,
  refuseIfRunning,
  writeJson,
  writeManifest,
} from "./folder.ts";
import { pauseOf } from "./pause.ts";
import type { Policy } from "./policy.ts";
import { checkRoles, connectRoles, meteredRoles, type Roles } from "./roles.ts";
import { readSavedConfig, saveConfig } from "./saved-config.ts";
import { readCycles } from "./status.ts";

export interface Campaign extends Roles {
  config: Config;
  dir: string;
  buffer: ReplayBuffer;
  environment: Environment;
  /** The harness that it began with. */
  seed: HarnessSet;
  emit: Listener;
  executor: Executor;
  ledger: FolderLedger;
  /** Aborts when the run is to stop. */
  signal: AbortSignal;
}

export interface RunOptions {
  dir: string;
  onEvent?: Listener;
  /** Takes the place of the config's policy. */
  policy?: Policy;
  /** Stops the run, which keeps its finished episodes and rejects with Stopped. */
  signal?: AbortSignal;
  /**
   * Ends the run in place of `config.cycles`. It is also asked before a cycle's measure step, with that cycle
   * and its usage so far: one for which it holds is the last, and so is measured.
   */
  isDone?: (campaign: Campaign, cycles: CycleRecord[]) => Promise<boolean>;
}

export interface Inputs {
  environment: Environment;
  harness: HarnessSet;
  sizes: Record<Split, number>;
  fixed: Manifest["fixed"];
}

/** Reads and checks the tasks and the seed harness, and that they suit `dir`. It writes nothing. */
export async function checkCampaign(config: Config, dir: string): Promise<Inputs> {
  const { tasks, rollout, train, gate } = config;
  const environment = await loadTasks(tasks);
  const harness = await readHarnessSet(config.harness);
  checkRoles(config, harness);
  const unknown = config.evolve.protect.find((name) =>
    harness.variants.every((variant) => without(variant, name).version === variant.version),
  );
  if (unknown) throw new InputError(`evolve.protect: ${config.harness} has no component "${unknown}".`);
  const sizes = { train: 0, validation: 0, test: 0 };
  for (const { split } of environment.tasks) sizes[split]++;
  const [alpha, repeats] = [
    Math.min(gate.alpha, gate.cycleAlpha),
    isDeterministic(config) ? 1 : gate.repeats,
  ];
  const needed = {
    train: 1,
    validation:
      trains(config) || (evolves(config) && gate.rule === "paired")
        ? fewestTasks({ ...gate, alpha, repeats })
        : 1,
    test: 1,
  };
  const short = SPLITS.find((split) => sizes[split] < needed[split]);
  if (short) {
    throw new InputError(
      `${nameOf(tasks)}: the ${short} split has ${sizes[short]} tasks, and this campaign needs at least ${needed[short]}.`,
    );
  }
  const fixed = {
    mode: config.mode,
    seed: config.seed,
    tasks: environment.fingerprint.slice(0, 10),
    harness: harness.version,
    "policy.model": identityOf(config.policy.model),
    // Replay knows a model by its name.
    ...Object.fromEntries(
      Object.entries(config.models).map(([name, { model }]) => [`models.${name}`, model]),
    ),
    "rollout.evalTemperature": rollout.evalTemperature,
    "rollout.maxTokens": rollout.maxTokens,
    "rollout.maxTurns": rollout.maxTurns,
    "train.rank": train.rank,
    "train.layers": train.layers,
  };
  await checkSame(dir, fixed);
  return { environment, harness, sizes, fixed };
}

/** Takes the folder, and gives the campaign to `action`. */
async function asWriter<T>(
  config: Config,
  options: RunOptions,
  action: (campaign: Campaign, fixed: Manifest["fixed"]) => Promise<T>,
): Promise<T> {
  const dir = resolve(options.dir);
  const emit = options.onEvent ?? (() => {});
  const { environment, harness, fixed } = await checkCampaign(config, dir);
  // Connecting may reload a server that a running campaign is using.
  await refuseIfRunning(dir);
  const roles = await connectRoles(config, dir, emit, options.policy);
  const unlock = await lock(dir);
  let buffer: ReplayBuffer | undefined;
  let executor: Executor | undefined;
  try {
    await writeManifest(dir, config.cycles, fixed);
    await saveConfig(dir, config);
    await writeJson(
      join(dir, "tasks.json"),
      Object.fromEntries(environment.tasks.map(({ id, split }) => [id, split])),
    );
    await saveHarness(dir, harness);
    buffer = await ReplayBuffer.open(dir, { create: true });
    await buffer.defineView(
      "advantages",
      advantagesView({ ...config.train, tokenizer: roles.policy.tokenizer }),
    );
    const { signal = new AbortController().signal } = options;
    const ledger = new FolderLedger(dir, await readTotals(buffer));
    const metered = meteredRoles(config, roles, meterOf(config.budget, ledger, signal));
    const campaign = { ...metered, config, dir, buffer, environment, seed: harness, emit, ledger, signal };
    executor = await openExecutor(campaign);
    return await action({ ...campaign, executor }, fixed);
  } finally {
    await executor?.close();
    await buffer?.close();
    await environment.close?.();
    await unlock();
  }
}

/** Runs until cycle `config.cycles` exists, going on from whatever `dir` holds. Gives all its cycles. */
export function runCampaign(config: Config, options: RunOptions): Promise<CycleRecord[]> {
  return asWriter(config, options, async (campaign, fixed) => {
    const { dir, buffer, emit } = campaign;
    const cycles = await readCycles(buffer);
    const { isDone } = options;
    // The usage of a cycle under way may already meet `isDone`, and that cycle has yet to be measured.
    const goesOn = async (): Promise<boolean> =>
      isDone
        ? hasRun(dir, cycles.length, "spend") || !(await isDone(campaign, cycles))
        : cycles.length <= config.cycles;
    while (await goesOn()) {
      const pause = trains(config) ? null : await pauseOf(campaign, cycles);
      if (pause) {
        // With the model fixed too, further cycles would only spend.
        emit({ type: "paused", reason: pause.reason });
        if (pause.isFinal) await writeManifest(dir, cycles.length - 1, fixed);
        break;
      }
      cycles.push(await campaign.ledger.during(cycles.length, () => runCycle(campaign, cycles, { isDone })));
    }
    return cycles;
  });
}

/** Adds a cycle that only trains, on the buffer as it stands and with the settings that the campaign last had. */
export async function trainCampaign(options: RunOptions): Promise<CycleRecord> {
  const config = await readSavedConfig(options.dir);
  if (!config)
    throw new InputError(
      `${options.dir} names no model to train. Start it with coevo run CONFIG --cycles 0.`,
    );
  if (!trains(config))
    throw new InputError(
      `The campaign in ${options.dir} has the mode ${config.mode}, which keeps its model fixed.`,
    );
  return asWriter(config, options, async (campaign) => {
    const cycles = await readCycles(campaign.buffer);
    if (cycles.length === 0 || hasRun(campaign.dir, cycles.length, "collect")) {
      throw new InputError(
        `Cycle ${cycles.length} in ${options.dir} is under way. Finish it with coevo run.`,
      );
    }
    return runCycle(campaign, cycles, { trainOnly: true });
  });
}
