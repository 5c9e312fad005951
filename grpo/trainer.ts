/** The in-process trainer: one model update from groups that are already in the buffer. */
import type { Adapter } from "../models/embedded/adapter.ts";
import type { EmbeddedModel } from "../models/embedded/embedded.ts";
import { adamw, type OptimizerState } from "./adamw.ts";
import { gradientOf } from "./gradient.ts";
import type { Episode, Group } from "./groups.ts";
import { type Pack, pack, packSize, sequencesOf } from "./packing.ts";
import type { TrainSettings } from "./settings.ts";
import { Health, stepsOf, type UpdateReport } from "./update.ts";

export interface Checkpoint {
  version: string;
  adapter: Adapter;
  optimizer: OptimizerState;
}

/** Changes the checkpoint's adapter and optimiser state in place. */
export async function train(
  model: EmbeddedModel,
  { version, adapter, optimizer }: Checkpoint,
  groups: Group[],
  settings: TrainSettings & { seed: number; cycle: number },
  onProgress: (done: number, total: number) => void,
): Promise<UpdateReport> {
  const { architecture } = model.base;
  const steps = stepsOf(groups, settings, settings.seed);
  const health = new Health(settings, version, settings.cycle);
  const size = packSize(architecture, architecture.layers - adapter.firstLayer);
  const packed = new Map<Group[], Pack[]>();
  let tokens = 0;
  for (const [step, batch] of steps.entries()) {
    onProgress(step, steps.length);
    const sequences = () =>
      batch.flatMap(({ episodes }) => episodes).flatMap((episode) => sequencesOf(episode, model.tokenizer));
    const packs = packed.get(batch) ?? pack(sequences(), size, architecture);
    if (settings.epochs > 1) packed.set(batch, packs);
    if (packs.length === 0) continue;
    const { loss, gradients, logprobs } = await gradientOf(model, adapter, packs, settings);
    const logRatios = new Map<Episode, number[]>();
    for (const [i, { episode, behaviourLogprob }] of packs.flatMap(({ terms }) => terms).entries()) {
      if (!logRatios.has(episode)) logRatios.set(episode, []);
      logRatios.get(episode)?.push(logprobs[i] - behaviourLogprob);
    }
    for (const entry of logRatios) health.see(...entry);
    health.endStep(loss);
    adamw(adapter.weights, gradients, optimizer, settings.learningRate);
    tokens += packs.reduce((sum, { nodes }) => sum + nodes.length, 0);
  }
  return health.report(groups, tokens);
}
