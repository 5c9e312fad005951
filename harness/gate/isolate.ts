/** Variant isolation: an edit that helps some clusters of tasks and hurts others serves only the first. */
import type { Trajectory } from "../../core/types.ts";
import { type HarnessSet, rerouted } from "../variants.ts";
import { meanOf } from "./paired-test.ts";
import { judgeScreen } from "./screen.ts";
import { gains, type Trial } from "./trial.ts";

/** Mean train reward by cluster, for a variant. A variant that never ran a cluster has no entry. */
export type Records = (variant: string) => Map<number, number>;

/** Samples of each batch task from which a cluster's gain is estimated. */
const SAMPLES = 2;

/** Over the limit, the variant with the worst record goes, and each of its clusters to the best one there. */
function withinLimit(set: HarnessSet, fork: string, limit: number, records: Records): HarnessSet {
  if (set.variants.length <= limit) return set;
  const recordOf = (version: string): number =>
    meanOf(
      set.routes.flatMap((variant, cluster) =>
        variant.version === version ? (records(version).get(cluster) ?? []) : [],
      ),
    ) || 0;
  const [worst, ...kept] = set.variants
    .filter(({ version }) => version !== fork)
    .sort((a, b) => recordOf(a.version) - recordOf(b.version));
  const bestOn = (cluster: number) => {
    const score = (version: string): number => records(version).get(cluster) ?? Number.MIN_SAFE_INTEGER;
    return kept.reduce((best, other) => (score(other.version) > score(best.version) ? other : best));
  };
  return rerouted(set, (variant, cluster) => (variant === worst ? bestOn(cluster) : variant));
}

/** Screens on the whole batch, and narrows the trial's harness where the edit hurts. Only train tasks decide. */
export async function isolate(
  trial: Trial,
  incumbent: HarnessSet,
  batch: Trajectory[],
  records: Records,
): Promise<void> {
  const { settings, span } = trial.arena;
  const pairs = await trial.run(batch.filter(({ sample }) => sample < SAMPLES));
  if (!judgeScreen(trial, pairs, true)) return;
  const byCluster = incumbent.routes.map((_, cluster) =>
    gains(
      pairs.filter(({ ours }) => incumbent.clusterOf(ours.prompt) === cluster),
      span,
    ),
  );
  // A cluster is hurt when its mean loss is more than one standard error.
  const hurts = byCluster.some((values) => meanOf(values) * values.length < -Math.hypot(...values));
  if (!hurts) return;
  const { harness } = trial.proposal;
  const forked = rerouted(incumbent, (variant, cluster) =>
    meanOf(byCluster[cluster]) > 0 ? harness : variant,
  );
  if (forked.version === incumbent.version) trial.fail("it gained on no cluster of train tasks", "screen");
  else trial.harness = withinLimit(forked, harness.version, settings.variants, records);
}
