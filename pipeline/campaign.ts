/** A campaign: checks its inputs, takes its folder, and runs the cycles that do not exist yet. */
import { resolve } from "node:path";
import { ReplayBuffer } from "../buffer/buffer.ts";
import { InputError } from "../core/errors.ts";
import type { CycleRecord } from "../core/types.ts";
import { advantagesView } from "../grpo/advantages.ts";
import type { HarnessSet } from "../harness/variants.ts";
import type { Environment } from "../tasks/environment.ts";
import { saveHarness } from "./agents.ts";
import { refuseIfSpent } from "./budget/caps.ts";
import { FolderLedger, readTotals } from "./budget/ledger.ts";
import { meterOf } from "./budget/meter.ts";
import { type Config, trains } from "./config.ts";
import { type CycleOptions, runCycle } from "./cycle.ts";
import type { Listener } from "./events.ts";
import { type Executor, openExecutor } from "./executor.ts";
import { hasBegun, hasRun, readManifest, writeManifest } from "./folder.ts";
import { checkCampaign, type Inputs } from "./inputs.ts";
import { pauseOf } from "./pause.ts";
import type { Policy } from "./policy.ts";
import { writeMetrics } from "./report/metrics.ts";
import { connectRoles, meteredRoles, type Roles } from "./roles.ts";
import { readSavedConfig, saveConfig } from "./saved-config.ts";
import { campaignStatus, readCycles } from "./status.ts";
import { type Run, supervise } from "./supervise.ts";
import { admit, environmentAt, saveTaskSet, type TaskSet } from "./task-set.ts";

export { checkCampaign };

export interface Campaign extends Roles {
  config: Config;
  dir: string;
  buffer: ReplayBuffer;
  environment: Environment;
  taskSet: TaskSet;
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
  /** Adds one cycle, whatever `config.cycles` says. One that is under way counts as that one; cycle 0 does not. */
  once?: boolean;
  /**
   * Ends the run in place of `config.cycles`. It is also asked before a cycle's measure step, with that cycle
   * and its usage so far: one for which it holds is the last, and so is measured.
   */
  isDone?: (campaign: Campaign, cycles: CycleRecord[]) => Promise<boolean>;
}

/** A campaign, as the one process that may add to it has it. */
interface Writer {
  campaign: Campaign;
  /** The finished ones. */
  cycles: CycleRecord[];
  /** Records the cycle that the run is to end with. */
  plan(last: number): Promise<void>;
  addCycle(options: CycleOptions): Promise<CycleRecord>;
}

/** Functions to call at the end, the last first. */
type Closers = (() => unknown)[];

const REFUSALS_SHOWN = 10;

async function takeTasks(
  { taskSet, environment }: Inputs,
  dir: string,
  cycle: number,
  emit: Listener,
): Promise<TaskSet> {
  const { set, news } = admit(taskSet, environment, hasBegun(dir, cycle) ? cycle + 1 : cycle);
  await saveTaskSet(dir, set);
  const { refused = [] } = environment;
  const more = refused.length > REFUSALS_SHOWN && `${refused.length} in all; --dry-run lists them`;
  const lines = [...refused.slice(0, REFUSALS_SHOWN), more].map((line) => line && `task refused: ${line}`);
  for (const text of [...lines, news]) if (text) emit({ type: "note", text });
  return set;
}

async function openWriter(
  config: Config,
  options: RunOptions & { signal: AbortSignal },
  run: Run,
  closers: Closers,
): Promise<Writer> {
  const { dir, signal } = options;
  const { emit, notices } = run;
  const inputs = await checkCampaign(config, dir);
  const { environment: all, usable: environment, harness: seed, fixed } = inputs;
  closers.push(() => all.close?.());
  async function openBuffer(): Promise<ReplayBuffer> {
    const opened = await ReplayBuffer.open(dir, { create: true });
    closers.push(() => opened.close());
    return opened;
  }
  const manifest = await readManifest(dir);
  const existing = manifest && (await openBuffer());
  const cycles = existing ? await readCycles(existing) : [];
  // Connecting makes a few calls, which a spent budget does not allow.
  if (existing && (options.once || (!options.isDone && cycles.length <= config.cycles)))
    refuseIfSpent(config.budget, await readTotals(existing));
  // A download or a model update can be stopped only where it reports progress.
  const onProgress: Listener = (event) => {
    signal.throwIfAborted();
    emit(event);
  };
  const roles = await connectRoles(config, dir, onProgress, options.policy);

  await run.begin(roles.secrets);
  const buffer = existing ?? (await openBuffer());
  const plan = (last: number): Promise<void> => writeManifest(dir, last, fixed);
  await plan(manifest?.cycles ?? config.cycles);
  await saveConfig(dir, config);
  await saveHarness(dir, seed);
  const taskSet = await takeTasks(inputs, dir, cycles.length, emit);
  await buffer.defineView(
    "advantages",
    advantagesView({ ...config.train, tokenizer: roles.policy.tokenizer }),
  );
  const ledger = new FolderLedger(dir, await readTotals(buffer));
  const metered = meteredRoles(config, roles, meterOf(config.budget, ledger, signal));
  const parts = { ...metered, config, dir, buffer, environment, taskSet, seed, emit, ledger, signal };
  // Workers are matched on all that their task files hold, and cannot have a policy that was given here.
  const site = {
    ...parts,
    environment: all,
    config: options.policy ? { ...config, queue: undefined } : config,
  };
  const campaign = { ...parts, executor: await openExecutor(site) };
  closers.push(() => campaign.executor.close());

  async function publish(): Promise<void> {
    await writeMetrics(dir, buffer);
    await notices.ofCycles(buffer, cycles);
  }
  async function addCycle(cycleOptions: CycleOptions): Promise<CycleRecord> {
    signal.throwIfAborted();
    refuseIfSpent(config.budget, ledger.read());
    const ofCycle = { ...campaign, environment: environmentAt(taskSet, all, cycles.length) };
    const record = await ledger.during(cycles.length, () => runCycle(ofCycle, cycles, cycleOptions));
    cycles.push(record);
    await publish();
    return record;
  }
  await publish();
  return { campaign, cycles, plan, addCycle };
}

/** Each runs even if another fails. */
async function closeAll(closers: Closers): Promise<void> {
  try {
    await closers.pop()?.();
  } finally {
    if (closers.length > 0) await closeAll(closers);
  }
}

/** Takes the folder, and gives the campaign to `action`. */
export function asWriter<T>(
  config: Config,
  options: RunOptions,
  action: (campaign: Campaign, writer: Writer) => Promise<T>,
): Promise<T> {
  const { onEvent: emit = () => {}, signal = new AbortController().signal } = options;
  const dir = resolve(options.dir);
  return supervise({ dir, hook: config.hook, emit, signal, isUnattended: options.once }, async (run) => {
    const closers: Closers = [];
    return openWriter(config, { ...options, dir, signal }, run, closers)
      .then((writer) => action(writer.campaign, writer))
      .finally(() => closeAll(closers));
  });
}

/** Runs until cycle `config.cycles` exists, going on from whatever `dir` holds. Gives all its cycles. */
export function runCampaign(config: Config, options: RunOptions): Promise<CycleRecord[]> {
  return asWriter(config, options, async (campaign, { cycles, plan, addCycle }) => {
    const { isDone, once } = options;
    const last = once ? Math.max(1, cycles.length) : config.cycles;
    await plan(last);
    // The usage of a cycle under way may already meet `isDone`, and that cycle has yet to be measured.
    const goesOn = async (): Promise<boolean> =>
      isDone
        ? hasBegun(campaign.dir, cycles.length) || !(await isDone(campaign, cycles))
        : cycles.length <= last;
    while (await goesOn()) {
      const pause = trains(config) ? null : await pauseOf(campaign, cycles);
      if (pause) {
        // With the model fixed too, further cycles would only spend.
        campaign.emit({ type: "paused", reason: pause.reason });
        if (!pause.isFinal) return cycles;
        break;
      }
      await addCycle({ isDone, last: once ? Number.POSITIVE_INFINITY : last });
    }
    if (cycles.length <= last || isDone) await plan(Math.max(0, cycles.length - 1));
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
  const { cycles } = await campaignStatus(options.dir);
  if (cycles.length === 0 || hasRun(options.dir, cycles.length, "collect"))
    throw new InputError(`Cycle ${cycles.length} in ${options.dir} is under way. Finish it with coevo run.`);
  return asWriter(config, options, (_, { addCycle }) => addCycle({ trainOnly: true, last: config.cycles }));
}
