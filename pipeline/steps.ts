/** The four steps of a cycle. Each gives the fields of the cycle's record that it decides. */
import { join } from "node:path";
import { writeFolder } from "../core/files.ts";
import { randomOf, shuffled } from "../core/random.ts";
import type { CycleRecord, Split, Trajectory } from "../core/types.ts";
import { readGroups } from "../grpo/groups.ts";
import { evolve } from "../harness/aegis/evolve.ts";
import { describeEffect, race } from "../harness/aegis/gate.ts";
import type { TestResult } from "../harness/aegis/paired-test.ts";
import { type Harness, readHarness } from "../harness/harness.ts";
import type { Task } from "../tasks/environment.ts";
import type { Campaign } from "./campaign.ts";
import { type Agent, rollouts } from "./rollouts.ts";

export type Versions = Pick<CycleRecord, "harnessVersion" | "modelVersion">;
type Changes = Promise<Partial<CycleRecord>>;

export function saveHarness(dir: string, { version, files }: Harness): Promise<void> {
  return writeFolder(join(dir, "harnesses", version), files);
}

async function agentOf(
  { dir, policy }: Campaign,
  { harnessVersion, modelVersion }: Versions,
): Promise<Agent> {
  const folder = join(dir, "harnesses", harnessVersion);
  const harness = await readHarness(folder);
  if (harness.version !== harnessVersion)
    throw new Error(`${folder} was edited: it no longer matches its version.`);
  return { harness, model: await policy.serve(modelVersion) };
}

function tasksOf({ environment }: Campaign, split: Split): Task[] {
  return environment.tasks.filter((task) => task.split === split);
}

/** Over the episodes that have a reward. */
function mean(trajectories: Trajectory[], field: "reward" | "success"): number | null {
  const values = trajectories.flatMap((trajectory) => trajectory[field] ?? []).map(Number);
  return values.length > 0 ? values.reduce((sum, value) => sum + value) / values.length : null;
}

/** Tests on the validation split whether `challenger` is the better agent. */
function validate(
  campaign: Campaign,
  cycle: number,
  challenger: Agent,
  holder: Agent,
  alpha: number,
): Promise<TestResult> {
  const contestant = (agent: Agent) => (tasks: Task[]) => rollouts(campaign, cycle, "gate", agent, tasks);
  const order = shuffled(tasksOf(campaign, "validation"), randomOf("gate", campaign.config.seed, cycle));
  return race(contestant(challenger), contestant(holder), order, alpha);
}

/** Half the batch repeats tasks of the window, unsolved ones first, so that groups span versions. */
export async function collect(campaign: Campaign, cycle: number, versions: Versions): Changes {
  const { config, buffer } = campaign;
  const earlier = await buffer.query<{ task_id: string; recent: boolean; solved: boolean }>(
    `SELECT task_id, max(cycle) > $cycle - $window AS recent, bool_and(success) AS solved FROM trajectories
     WHERE origin = 'collect' AND cycle < $cycle GROUP BY task_id`,
    { cycle, window: config.train.window },
  );
  const past = new Map(earlier.map((row) => [row.task_id, row]));
  const tasks = shuffled(tasksOf(campaign, "train"), randomOf("collect", config.seed, cycle));
  const repeats = tasks
    .filter(({ id }) => past.get(id)?.recent)
    .sort((a, b) => Number(past.get(a.id)?.solved) - Number(past.get(b.id)?.solved))
    .slice(0, Math.ceil(config.collect.tasks / 2));
  const unseen = tasks.filter(({ id }) => !past.has(id));
  const batch = [...new Set([...repeats, ...unseen, ...tasks])].slice(0, config.collect.tasks);
  const trajectories = await rollouts(campaign, cycle, "collect", await agentOf(campaign, versions), batch);
  return { trainReward: mean(trajectories, "reward") };
}

export async function evolveHarness(campaign: Campaign, cycle: number, versions: Versions): Changes {
  const { config, buffer, dir, environment } = campaign;
  const incumbent = await agentOf(campaign, versions);
  const train = new Map(tasksOf(campaign, "train").map((task) => [task.id, task]));
  const { harness, note, records } = await evolve({
    buffer,
    cycle,
    harness: incumbent.harness,
    settings: config.evolve,
    toolsOf: async (id) => (await environment.start(train.get(id) as Task)).tools,
    async screen(candidate, ids) {
      await saveHarness(dir, candidate);
      const tasks = ids.map((id) => train.get(id) as Task);
      return rollouts(campaign, cycle, "screen", { ...incumbent, harness: candidate }, tasks);
    },
    gate: (candidate, alpha) =>
      validate(campaign, cycle, { ...incumbent, harness: candidate }, incumbent, alpha),
  });
  await buffer.record("candidates", records);
  return { harnessVersion: harness.version, harnessNote: note };
}

/** A new model is served unless it is significantly worse; then its optimiser state is dropped with it. */
export async function trainModel(campaign: Campaign, cycle: number, versions: Versions): Changes {
  const { config, buffer, policy } = campaign;
  const groups = await readGroups(buffer, config.train.groups);
  if (groups.length === 0) return { modelNote: "no signal: no task in the window has rewards that differ" };
  const { version, report } = await policy.update(versions.modelVersion, groups, cycle);
  const old = await agentOf(campaign, versions);
  const test = await validate(
    campaign,
    cycle,
    old,
    { ...old, model: await policy.serve(version) },
    config.evolve.alpha,
  );
  const served = test.verdict !== "gain";
  const reason = describeEffect(-test.effect, test.pairs);
  await buffer.record("updates", [
    { ...report, cycle, parentVersion: versions.modelVersion, modelVersion: version, served, reason },
  ]);
  if (!served) return { modelNote: `withheld: ${reason}` };
  const modelNote = `${report.steps} steps on ${report.groups} groups, ${report.crossHarnessGroups} across harnesses`;
  return { modelVersion: version, modelNote };
}

export async function measure(campaign: Campaign, cycle: number, versions: Versions): Changes {
  const agent = await agentOf(campaign, versions);
  const trajectories = await rollouts(campaign, cycle, "measure", agent, tasksOf(campaign, "test"));
  return { testReward: mean(trajectories, "reward"), testSuccess: mean(trajectories, "success") };
}
