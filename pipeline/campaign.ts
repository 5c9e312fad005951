/** A campaign: what its steps are given, and running the cycles that do not exist yet. */
import type { ReplayBuffer } from "../buffer/buffer.ts";
import { InputError } from "../core/errors.ts";
import type { CycleRecord } from "../core/types.ts";
import type { HarnessSet } from "../harness/variants.ts";
import type { Environment } from "../tasks/environment.ts";
import type { FolderLedger } from "./budget/ledger.ts";
import { type Config, trains } from "./config.ts";
import type { Listener } from "./events.ts";
import type { Executor } from "./executor.ts";
import { hasBegun, hasRun } from "./folder.ts";
import { pauseOf } from "./pause.ts";
import type { Policy } from "./policy.ts";
import type { Roles } from "./roles.ts";
import type { TaskSet } from "./run/task-set.ts";
import { asWriter } from "./run/writer.ts";
import { readSavedConfig } from "./saved-config.ts";
import { campaignStatus } from "./status.ts";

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

/** Runs until cycle `config.cycles` exists, going on from whatever `dir` holds. Gives all its cycles. */
export function runCampaign(config: Config, options: RunOptions): Promise<CycleRecord[]> {
  return asWriter(config, options, async (campaign, { cycles, plan, addCycle }) => {
    const { isDone, once } = options;
    const last = once ? Math.max(1, cycles.length) : config.cycles;
    await plan(isDone ? null : last);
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
