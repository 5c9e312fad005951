/** Runs the arms of a comparison on the same tasks, seeds and budget of policy tokens. */
import { rmSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join, relative } from "node:path";
import { withBuffer } from "../../buffer/buffer.ts";
import { InputError } from "../../core/errors.ts";
import type { CycleRecord } from "../../core/types.ts";
import { MODES } from "../../core/types.ts";
import { meanOf } from "../../harness/gate/paired-test.ts";
import { type Campaign, type RunOptions, runCampaign } from "../campaign.ts";
import { type Config, loadConfig } from "../config.ts";
import type { Listener } from "../events.ts";
import { changesIn, readJson, writeJson } from "../folder.ts";
import { waitingCandidate } from "../pause.ts";
import { checkCampaign } from "../run/inputs.ts";
import { asWriter } from "../run/writer.ts";
import {
  type Finish,
  FORMAT,
  finishPath,
  type Plan,
  planPath,
  type Resampling,
  readPlan,
  resamplingPath,
  runFolder,
  runsOf,
} from "./layout.ts";
import { resample } from "./resample.ts";
import { spentBy } from "./scores.ts";
import { type Comparison, readComparison } from "./summary.ts";

const MAX_SEEDS = 100;

export interface CompareOptions extends Omit<RunOptions, "isDone" | "once"> {
  /** The default is all four. */
  modes?: string[];
  /** How many, counted from the config's seed. The default is 3. */
  seeds?: number;
  /** Each reads `key=value`, and adds an arm that differs from the first in that setting alone. */
  ablations?: string[];
  /** Overrides for every arm, as for `loadConfig`. */
  set?: string[];
  onRun?: (arm: string, seed: number) => void;
}

const isMode = (arm: string): boolean => MODES.some((mode) => mode === arm);

function armsOf({ modes = [...MODES], ablations = [] }: CompareOptions): string[] {
  const unknown = modes.find((mode) => !isMode(mode));
  if (unknown !== undefined) throw new InputError(`--modes: "${unknown}" is not one of ${MODES.join(", ")}.`);
  const wrong = ablations.find((ablation) => !/^(?!\s*(tasks|seed|mode|cycles)\b)[^=]+=/.test(ablation));
  if (wrong !== undefined) {
    throw new InputError(
      `--ablate ${wrong}: write it like train.groupBy=task-and-harness. Tasks, seed, mode and cycles cannot be ablated.`,
    );
  }
  return [...MODES.filter((mode) => modes.includes(mode)), ...ablations];
}

/** The settings of the method, by dotted key. A single campaign may change them as it goes, and a comparison may not. */
function methodOf({ collect, evolve, gate, train, rollout }: Config): Record<string, unknown> {
  const sections = { collect, evolve, gate, train, rollout: { temperature: rollout.temperature } };
  return Object.fromEntries(
    Object.entries(sections).flatMap(([section, settings]) =>
      Object.entries(settings)
        .filter(([key]) => key !== "command")
        .map(([key, value]) => [`${section}.${key}`, JSON.stringify(value?.model ?? value)]),
    ),
  );
}

/** Refuses a config of the first arm whose runs would not be like those in `dir`. A new seed's folder could not tell. */
async function checkAlike(dir: string, plan: Plan, config: Config): Promise<void> {
  const settings = methodOf(config);
  const changes = changesIn(plan.settings, settings, Object.keys({ ...plan.settings, ...settings }));
  const [run] = await runsOf(dir, plan.arms[0]);
  if (run && changes.length === 0) {
    const { environment, taskSet } = await checkCampaign({ ...config, seed: run.seed }, run.dir);
    await environment.close?.();
    if (taskSet && taskSet.fingerprint !== environment.fingerprint)
      changes.push("  tasks: some were added, changed or removed");
  }
  if (changes.length > 0) {
    throw new InputError(
      `The comparison in ${dir} began with other settings:\n${changes.join("\n")}\nChange them back, use --ablate, or give another --dir.`,
    );
  }
}

/** An arm stops at the cycle that ends nearest to the budget. Where the policy reports no tokens, cycles stand in. */
async function hasSpent(
  { buffer, config }: Campaign,
  cycles: CycleRecord[],
  budget: number,
): Promise<boolean> {
  if (cycles.length < 2) return config.cycles === 0 && cycles.length > 0;
  const [spent, before] = [
    await spentBy(buffer, cycles.length - 1),
    await spentBy(buffer, cycles.length - 2),
  ];
  return spent > before ? spent + (spent - before) / 2 >= budget : cycles.length > config.cycles;
}

/** Gives the policy tokens that the run has spent. Without a budget, it runs the config's cycles. */
async function runArm(config: Config, options: RunOptions, budget?: number): Promise<number> {
  const { dir } = options;
  // A finished run stays so until it goes further: one that is refused, or cannot connect, loses nothing.
  const onEvent: Listener = (event) => {
    if (event.type === "step") rmSync(finishPath(dir), { force: true });
    options.onEvent?.(event);
  };
  const isFrozen = config.mode === "frozen";
  const isDone: RunOptions["isDone"] =
    isFrozen || budget === undefined ? undefined : (...run) => hasSpent(...run, budget);
  const cycles = await runCampaign(isFrozen ? { ...config, cycles: 0 } : config, {
    ...options,
    onEvent,
    isDone,
  });
  const [waiting, spent] = await withBuffer(dir, (buffer) =>
    Promise.all([waitingCandidate(buffer), spentBy(buffer, cycles.length - 1)]),
  );
  if (waiting)
    throw new Error(
      `${waiting.id} waits for approval. Decide with coevo harness approve --dir ${dir}, and compare again.`,
    );
  await writeJson(finishPath(dir), { budget: budget ?? spent } satisfies Finish);
  return spent;
}

/** Goes on from whatever `options.dir` holds, and adds the arms and seeds that it lacks. */
export async function compare(path: string, options: CompareOptions): Promise<Comparison> {
  const { dir, seeds = 3, set = [] } = options;
  if (!Number.isInteger(seeds) || seeds < 1 || seeds > MAX_SEEDS)
    throw new InputError(`--seeds: give a whole number from 1 to ${MAX_SEEDS}.`);
  const [base, plan, asked] = [await loadConfig(path, set), await readPlan(dir), armsOf(options)];
  const arms = [...new Set([...(plan?.arms ?? []), ...asked])];
  if (arms[0] === "frozen" || !isMode(arms[0]))
    throw new InputError("--modes: name a mode that improves the agent. The first sets the budget.");
  const configs = new Map<string, Config>();
  for (const arm of new Set([arms[0], ...asked])) {
    const own = isMode(arm) ? [`mode=${arm}`] : [`mode=${arms[0]}`, arm];
    configs.set(arm, await loadConfig(path, [...set, ...own]));
  }
  if (plan) await checkAlike(dir, plan, configs.get(arms[0]) as Config);
  await mkdir(dir, { recursive: true });
  await writeJson(planPath(dir), { format: FORMAT, arms, settings: methodOf(base) });

  for (let seed = base.seed; seed < base.seed + seeds; seed++) {
    let budget: number | undefined;
    for (const [arm, config] of configs) {
      options.onRun?.(arm, seed);
      const spent = await runArm({ ...config, seed }, { ...options, dir: runFolder(dir, arm, seed) }, budget);
      budget ??= spent;
    }
  }

  const frozen = configs.get("frozen");
  const budget = meanOf((await runsOf(dir, arms[0])).flatMap((run) => run.budget ?? []));
  if (frozen && budget > 0 && (await readJson<Resampling>(resamplingPath(dir)))?.budget !== budget) {
    options.onRun?.("resampling", base.seed);
    const run = { ...options, dir: runFolder(dir, "frozen", base.seed) };
    // It costs as much as a whole run, so it is booked to the frozen one, under the campaign's caps alone.
    await asWriter({ ...frozen, cycles: 0, budget: { ...frozen.budget, cycle: {} } }, run, (campaign) =>
      campaign.ledger.during(1, () => resample(campaign, dir, budget)),
    );
  }
  const comparison = (await readComparison(dir)) as Comparison;
  const portable = comparison.arms.map(({ runs, ...arm }) => ({
    ...arm,
    runs: runs.map((run) => ({ ...run, dir: relative(dir, run.dir) })),
  }));
  await writeJson(join(dir, "summary.json"), { ...comparison, arms: portable });
  return comparison;
}
