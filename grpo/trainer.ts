/** The in-process trainer: one model update from groups that are already in the buffer. */
import { randomOf, shuffled } from "../core/random.ts";
import type { UpdateRecord } from "../core/types.ts";
import type { Adapter } from "../models/embedded/adapter.ts";
import type { EmbeddedModel } from "../models/embedded/embedded.ts";
import { adamw, type OptimizerState } from "./adamw.ts";
import { gradientOf, packSize } from "./gradient.ts";
import { type Group, spansHarnesses } from "./groups.ts";
import { isClipped } from "./loss.ts";
import { type Pack, pack, sequencesOf } from "./packing.ts";
import type { TrainSettings } from "./settings.ts";

export interface Checkpoint {
  version: string;
  adapter: Adapter;
  optimizer: OptimizerState;
}

export type UpdateReport = Omit<
  UpdateRecord,
  "cycle" | "parentVersion" | "modelVersion" | "served" | "reason"
>;

/** Sampler and trainer agree to about 1e-4. Beyond this, the recorded ids or masks are not what was sampled. */
const MAX_MISMATCH = 0.05;

/** Changes the checkpoint's adapter and optimiser state in place. */
export async function train(
  model: EmbeddedModel,
  { version, adapter, optimizer }: Checkpoint,
  groups: Group[],
  settings: TrainSettings & { seed: number },
  onProgress: (done: number, total: number) => void,
): Promise<UpdateReport> {
  const { architecture } = model.base;
  const random = randomOf("train", settings.seed);
  const size = packSize(architecture, adapter);
  const order = shuffled(groups, random);
  const count = Math.ceil(groups.length / settings.groupsPerStep);
  const batches: Pack[][] = Array.from({ length: count }, (_, batch) => {
    const episodes = order.filter((_, i) => i % count === batch).flatMap((group) => group.episodes);
    return pack(
      episodes.flatMap((episode) => sequencesOf(episode, model.tokenizer)),
      size,
      architecture,
    );
  }).filter((packs) => packs.length > 0);

  const steps = Array.from({ length: settings.epochs }, () => shuffled(batches, random)).flat();
  const seen = { loss: 0, clipped: 0, terms: 0, mismatch: null as number | null };
  for (const [step, packs] of steps.entries()) {
    onProgress(step, steps.length);
    const { loss, gradients, logprobs } = await gradientOf(model, adapter, packs, settings);
    for (const [i, term] of packs.flatMap(({ terms }) => terms).entries()) {
      const { modelVersion, origin } = term.episode.trajectory;
      if (step === 0 && modelVersion === version && origin !== "import") {
        seen.mismatch = Math.max(seen.mismatch ?? 0, Math.abs(logprobs[i] - term.behaviourLogprob));
      }
      seen.clipped += Number(isClipped(logprobs[i], term, settings));
      seen.terms++;
    }
    if ((seen.mismatch ?? 0) > MAX_MISMATCH) {
      throw new Error(
        `Trainer and sampler differ by ${seen.mismatch} in log-prob under the same weights (${version}).`,
      );
    }
    seen.loss += loss / steps.length;
    adamw(adapter.weights, gradients, optimizer, settings.learningRate);
  }
  return {
    groups: groups.length,
    crossHarnessGroups: groups.filter(spansHarnesses).length,
    episodes: groups.reduce((sum, { episodes }) => sum + episodes.length, 0),
    steps: steps.length,
    tokens: steps.flat().reduce((sum, { layout }) => sum + layout.tokens.length, 0),
    lossTokens: seen.terms,
    loss: seen.loss,
    clipFraction: seen.clipped / Math.max(1, seen.terms),
    mismatch: seen.mismatch,
  };
}
