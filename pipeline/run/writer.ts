/** Opens a campaign for the one process that may add cycles to it, and closes all of it again. */
import { resolve } from "node:path";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import type { CycleRecord } from "../../core/types.ts";
import { advantagesView } from "../../grpo/advantages.ts";
import { refuseIfSpent } from "../budget/caps.ts";
import { FolderLedger, readTotals } from "../budget/ledger.ts";
import { meterOf } from "../budget/meter.ts";
import type { Campaign, RunOptions } from "../campaign.ts";
import type { Config } from "../config.ts";
import { type CycleOptions, runCycle } from "../cycle.ts";
import type { Listener } from "../events.ts";
import { openExecutor } from "../executor.ts";
import { hasBegun, readManifest, writeManifest } from "../folder.ts";
import { saveHarness } from "../harnesses.ts";
import { writeMetrics } from "../report/metrics.ts";
import { connectRoles, meteredRoles, secretsOf } from "../roles.ts";
import { saveConfig } from "../saved-config.ts";
import { checkCampaign, type Inputs } from "./inputs.ts";
import { type Run, supervise } from "./supervise.ts";
import { admit, environmentAt, saveTaskSet, type TaskSet } from "./task-set.ts";

interface Writer {
  campaign: Campaign;
  /** The finished ones. */
  cycles: CycleRecord[];
  /** Records the cycle that the run is to end with, if that is known. */
  plan(last: number | null): Promise<void>;
  addCycle(options: CycleOptions): Promise<CycleRecord>;
}

/** Functions to call at the end, the last first. */
type Closers = (() => unknown)[];

const REFUSALS_SHOWN = 10;

async function takeTasks(
  { taskSet, environment }: Inputs,
  buffer: ReplayBuffer,
  cycle: number,
  emit: Listener,
): Promise<TaskSet> {
  const { dir } = buffer;
  const { set, changed, news } = admit(taskSet, environment, hasBegun(dir, cycle) ? cycle + 1 : cycle);
  if (changed.length > 0)
    await buffer.record(
      "revised_tasks",
      changed.map((taskId) => ({ taskId, cycle })),
    );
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
  const cycles = existing ? await existing.records("cycles") : [];
  // Connecting makes a few calls, which a spent budget does not allow.
  if (existing && (options.once || (!options.isDone && cycles.length <= config.cycles)))
    refuseIfSpent(config.budget, await readTotals(existing));
  // A download or a model update can be stopped only where it reports progress.
  const onProgress: Listener = (event) => {
    signal.throwIfAborted();
    emit(event);
  };
  const roles = await connectRoles(config, dir, onProgress, options.policy);

  await run.begin();
  const buffer = existing ?? (await openBuffer());
  const plan: Writer["plan"] = (last) => writeManifest(dir, last, fixed);
  await plan(manifest ? manifest.cycles : config.cycles);
  await saveConfig(dir, config);
  await saveHarness(dir, seed);
  const taskSet = await takeTasks(inputs, buffer, cycles.length, emit);
  await buffer.defineView(
    "advantages",
    advantagesView({ ...config.train, tokenizer: roles.policy.tokenizer }),
  );
  const ledger = new FolderLedger(dir, await readTotals(buffer));
  const metered = meteredRoles(config, roles, meterOf(config.budget, ledger, signal));
  const parts = { ...metered, config, dir, buffer, environment, taskSet, seed, emit, ledger, signal };
  // Workers are matched on all that their task files hold.
  const campaign = { ...parts, executor: await openExecutor({ ...parts, environment: all }, options.policy) };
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
  const supervision = {
    dir,
    hook: config.hook,
    secrets: secretsOf(config),
    emit,
    signal,
    isUnattended: options.once,
  };
  return supervise(supervision, async (run) => {
    const closers: Closers = [];
    return openWriter(config, { ...options, dir, signal }, run, closers)
      .then((writer) => action(writer.campaign, writer))
      .finally(() => closeAll(closers));
  });
}
