/** The loss and its gradient over the packs of one optimiser step. */
import * as tf from "@tensorflow/tfjs-core";
import type { Adapter } from "../models/embedded/adapter.ts";
import type { EmbeddedModel } from "../models/embedded/embedded.ts";
import type { Network } from "../models/embedded/transformer.ts";
import { evaluate } from "../models/onnx/evaluate.ts";
import { clippedLoss, type Fixed, fixedOf, type LossSettings } from "./loss.ts";
import type { Pack } from "./packing.ts";
import { addTo, passesOf } from "./passes.ts";

export interface Gradient {
  loss: number;
  /** In the order of the adapter's weights. */
  gradients: Float32Array[];
  /** The adapter's log-prob for each term of each pack, in order. */
  logprobs: number[];
}

/** For the stand-in of a pack without terms. */
const WEIGHTLESS: Fixed = { advantage: 0, weight: 0, against: 0, base: 0 };

const termsOnly = (packs: Pack[], logprobs: Float32Array[]): number[] =>
  packs.flatMap(({ terms }, i) => [...logprobs[i].subarray(0, terms.length)]);

/** The log-prob of each term of each pack, with no gradient. */
async function logprobsOf(
  model: EmbeddedModel,
  adapter: Adapter,
  packs: Pack[],
  network: () => Network,
): Promise<number[]> {
  const logprobs: Float32Array[] = [];
  for await (const { index, past, run } of passesOf(model, adapter, packs, network))
    [logprobs[index]] = await evaluate(model.base.device, () => [run(network(), past()).scores.logprobs]);
  return termsOnly(packs, logprobs);
}

export async function gradientOf(
  model: EmbeddedModel,
  adapter: Adapter,
  packs: Pack[],
  settings: LossSettings,
): Promise<Gradient> {
  const adapted = (): Network => model.network(adapter);
  const now = settings.ratio === "sequence" ? await logprobsOf(model, adapter, packs, adapted) : undefined;
  const base = settings.kl > 0 ? await logprobsOf(model, adapter, packs, () => model.base) : undefined;
  const all = fixedOf(
    packs.flatMap(({ terms }) => terms),
    settings,
    { now, base },
  );
  const fixed = packs.map(({ terms }) => all.splice(0, terms.length));
  const names = [...adapter.weights.keys()];
  const gradients = [...adapter.weights.values()].map(({ data }) => new Float32Array(data.length));
  const logprobs: Float32Array[] = [];
  let loss = 0;
  for await (const { index, past, run, sendBack } of passesOf(model, adapter, packs, adapted)) {
    const [part, scored, ...parts] = await evaluate(model.base.device, () => {
      const kept: tf.Tensor[] = [];
      const { value, grads } = tf.valueAndGrads((...inputs) => {
        const net = model.network(adapter, new Map(names.map((name, i) => [name, inputs[i]])));
        const { scores, later } = run(net, inputs.slice(names.length));
        kept.push(tf.keep(scores.logprobs));
        return tf.add(
          clippedLoss(scores, fixed[index].length > 0 ? fixed[index] : [WEIGHTLESS], settings),
          later,
        );
      })([...[...adapter.weights.values()].map(({ data, shape }) => tf.tensor(data, shape)), ...past()]);
      return [value, ...kept, ...grads];
    });
    loss += part[0];
    logprobs[index] = scored;
    for (const [i, sum] of gradients.entries()) addTo(sum, parts[i]);
    sendBack(parts.slice(names.length));
  }
  return { loss, gradients, logprobs: termsOnly(packs, logprobs) };
}
