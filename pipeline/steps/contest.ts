/** Sets the gate up for a cycle: which variant is edited, and against what its edits are tried. */
import { groupBy } from "../../core/lists.ts";
import type { Trajectory } from "../../core/types.ts";
import type { Round } from "../../harness/aegis/round.ts";
import { clustersOf } from "../../harness/clusters.ts";
import { gate } from "../../harness/gate/gate.ts";
import type { Records } from "../../harness/gate/isolate.ts";
import { meanOf } from "../../harness/gate/paired-test.ts";
import { changeBetween } from "../../harness/gate/rules/ship-then-roll-back.ts";
import { signed } from "../../harness/gate/trial.ts";
import type { Harness } from "../../harness/harness.ts";
import { type HarnessSet, harnessSet } from "../../harness/variants.ts";
import { tasksOf } from "../../tasks/environment.ts";
import type { Campaign } from "../campaign.ts";
import { saveHarness } from "../harnesses.ts";
import type { Agent } from "../rollouts.ts";
import { arenaOf } from "./arena.ts";

const CLUSTERS_PER_VARIANT = 2;

/** Without the episodes of tasks that have changed or gone since, which no candidate could be compared with. */
async function batchOf({ buffer, environment }: Campaign, cycle: number): Promise<Trajectory[]> {
  const versions = new Map(environment.tasks.map(({ id, version }) => [id, version]));
  const batch = await buffer.read(
    "split = 'train' AND origin = 'collect' AND cycle = $cycle AND reward IS NOT NULL",
    { cycle },
  );
  return batch.filter(
    ({ taskId, taskVersion }) =>
      versions.has(taskId) && (!taskVersion || taskVersion === versions.get(taskId)),
  );
}

/** The clusters are made from train prompts before the first fork, and stay in the router after it. */
function clustered({ config, environment }: Campaign, harness: HarnessSet): HarnessSet {
  if (config.gate.variants === 1 || harness.variants.length > 1) return harness;
  const prompts = tasksOf(environment, "train").map(({ prompt }) => prompt);
  const clusters = clustersOf(prompts, CLUSTERS_PER_VARIANT * config.gate.variants);
  return harnessSet(
    clusters.map(() => harness.variants[0]),
    clusters,
  );
}

async function recordsOf({ buffer }: Campaign, cycle: number, set: HarnessSet): Promise<Records> {
  if (set.variants.length === 1) return () => new Map();
  const rows = await buffer.query<{ version: string; prompt: string; reward: number }>(
    `SELECT harness_version AS version, prompt, round(avg(reward), 9) AS reward FROM trajectories
     WHERE split = 'train' AND reward IS NOT NULL AND harness_version IN (SELECT unnest($versions))
       AND (cycle < $cycle OR origin = 'collect') GROUP BY ALL ORDER BY ALL`,
    { cycle, versions: set.variants.map(({ version }) => version) },
  );
  const placed = rows.map((row) => ({ ...row, cluster: set.clusterOf(row.prompt) }));
  const byVersion = groupBy(placed, ({ version }) => version);
  return (version) => {
    const clusters = [...groupBy(byVersion.get(version) ?? [], ({ cluster }) => cluster)];
    return new Map(clusters.map(([cluster, own]) => [cluster, meanOf(own.map(({ reward }) => reward))]));
  };
}

/** The variant with the most failures in the batch, its episodes, and the gate for edits of it. */
export async function contestOf(
  campaign: Campaign,
  cycle: number,
  agent: Agent,
): Promise<Pick<Round, "parent" | "batch" | "gate">> {
  const incumbent = clustered(campaign, agent.harness);
  const collected = await batchOf(campaign, cycle);
  const episodesOf = ({ version }: Harness): Trajectory[] =>
    collected.filter(({ harnessVersion }) => harnessVersion === version);
  const failures = (variant: Harness): number => episodesOf(variant).filter(({ success }) => !success).length;
  const parent = incumbent.variants.reduce((most, variant) =>
    failures(variant) > failures(most) ? variant : most,
  );
  const contest = {
    incumbent,
    parent,
    batch: episodesOf(parent),
    records: await recordsOf(campaign, cycle, incumbent),
  };
  return {
    parent,
    batch: contest.batch,
    async gate(proposals) {
      for (const { harness } of proposals) await saveHarness(campaign.dir, harnessSet([harness]));
      const rulings = await gate(arenaOf(campaign, cycle, agent), contest, proposals);
      for (const { harness } of rulings) await saveHarness(campaign.dir, harness);
      return rulings;
    },
  };
}

/** Under the rule ship-then-roll-back: the version to return to, if the last cycle's edit made the batch worse. */
export async function rollBack(
  campaign: Campaign,
  cycle: number,
): Promise<{ harnessVersion: string; harnessNote: string } | null> {
  if (campaign.config.gate.rule !== "ship-then-roll-back") return null;
  const [before] = await campaign.buffer.query<{ version: string }>(
    `SELECT harness_version AS version FROM cycles
     WHERE cycle = $cycle - 2 AND EXISTS (FROM candidates WHERE shipped AND cycle = $cycle - 1)`,
    { cycle },
  );
  const change = before
    ? changeBetween(await batchOf(campaign, cycle - 1), await batchOf(campaign, cycle))
    : 0;
  if (change >= 0) return null;
  return {
    harnessVersion: before.version,
    harnessNote: `rolled back: ${signed(change)} reward on repeated train tasks`,
  };
}
