/**
 * The loss and its gradient over the packs of one optimiser step. A pack whose activations would not
 * fit, such as one very long turn, goes backward a few layers at a time, at the cost of a second pass.
 */
import * as tf from "@tensorflow/tfjs-core";
import type { Adapter } from "../models/embedded/adapter.ts";
import type { Architecture } from "../models/embedded/architecture.ts";
import type { EmbeddedModel } from "../models/embedded/embedded.ts";
import { type Scores, score } from "../models/embedded/scoring.ts";
import { decode, type Network } from "../models/embedded/transformer.ts";
import { evaluate } from "../models/onnx/evaluate.ts";
import { belowAdapter } from "./frozen.ts";
import { clippedLoss, fixedOf, type LossSettings } from "./loss.ts";
import type { Pack } from "./packing.ts";

export interface Gradient {
  loss: number;
  /** In the order of the adapter's weights. */
  gradients: Float32Array[];
  /** The adapter's log-prob for each term of each pack, in order. */
  logprobs: number[];
}

/** How many floats of activations the backward pass may hold: about 1 GB. */
const ACTIVATIONS = 2.5e8;
/** What one layer keeps for one token besides its attention weights, in hidden sizes. */
const KEPT_STATES = 25;

/** The tokens of a pack that goes backward in one piece, with room for its attention weights. */
export function packSize({ layers, hidden }: Architecture, { firstLayer }: Adapter): number {
  return (0.6 * ACTIVATIONS) / ((layers - firstLayer) * KEPT_STATES * hidden);
}

const layerOf = (weight: string): number => Number(/\.layers\.(\d+)\./.exec(weight)?.[1]);

async function gradientOfPack(
  model: EmbeddedModel,
  adapter: Adapter,
  pack: Pack,
  lossOf: (scores: Scores) => tf.Scalar,
  activations: number,
): Promise<Gradient> {
  const { layout, terms } = pack;
  const { layers, hidden, kvHeads } = model.base.architecture;
  const perLayer = layout.tokens.length * KEPT_STATES * hidden + kvHeads * layout.mask.length;
  const depth = Math.max(1, Math.floor(activations / perLayer));
  const statesOf = (data: Float32Array): tf.Tensor => tf.tensor(data, [layout.tokens.length, hidden]);
  const result: Gradient = { loss: 0, gradients: [], logprobs: [] };

  /** Fills in the result for the layers from `from` up, and gives the gradient of their input. */
  async function backward(from: number, input: Float32Array): Promise<Float32Array> {
    const to = Math.min(layers, from + depth);
    const forward = (): tf.Tensor[] => [
      decode(model.network(adapter), layout, statesOf(input), { from, to }).states,
    ];
    const upstream = to < layers ? await backward(to, (await evaluate(model.base.device, forward))[0]) : null;
    const own = [...adapter.weights].filter(([name]) => layerOf(name) >= from && layerOf(name) < to);
    const outputs = await evaluate(model.base.device, () => {
      const kept: tf.Tensor[] = [];
      const { value, grads } = tf.valueAndGrads((x, ...lora) => {
        const net = model.network(adapter, new Map(own.map(([name], i) => [name, lora[i]])));
        if (upstream) return tf.sum(tf.mul(decode(net, layout, x, { from, to }).states, statesOf(upstream)));
        const scores = score(net, layout, x, from, terms);
        kept.push(tf.keep(scores.logprobs));
        return lossOf(scores);
      })([statesOf(input), ...own.map(([, { data, shape }]) => tf.tensor(data, shape))]);
      // Nothing lies below the first layer that needs the gradient of its input.
      return [value, from > adapter.firstLayer ? grads[0] : value, ...grads.slice(1), ...kept];
    });
    if (!upstream)
      Object.assign(result, { loss: outputs[0][0], logprobs: [...(outputs.pop() as Float32Array)] });
    result.gradients.unshift(...outputs.slice(2));
    return outputs[1];
  }

  await backward(adapter.firstLayer, await belowAdapter(model, adapter, pack));
  return result;
}

/** The log-prob of each term of each pack under `net`, with no gradient. */
async function logprobsOf(
  model: EmbeddedModel,
  adapter: Adapter,
  packs: Pack[],
  net: Network,
): Promise<number[]> {
  const parts: number[][] = [];
  for (const pack of packs) {
    const { layout, terms } = pack;
    const below = await belowAdapter(model, adapter, pack);
    const [logprobs] = await evaluate(model.base.device, () => {
      const input = tf.tensor(below, [layout.tokens.length, net.architecture.hidden]);
      return [score(net, layout, input, adapter.firstLayer, terms).logprobs];
    });
    parts.push([...logprobs]);
  }
  return parts.flat();
}

export async function gradientOf(
  model: EmbeddedModel,
  adapter: Adapter,
  packs: Pack[],
  settings: LossSettings,
  activations = ACTIVATIONS,
): Promise<Gradient> {
  const now =
    settings.ratio === "sequence"
      ? await logprobsOf(model, adapter, packs, model.network(adapter))
      : undefined;
  const base = settings.kl > 0 ? await logprobsOf(model, adapter, packs, model.base) : undefined;
  const fixed = fixedOf(
    packs.flatMap(({ terms }) => terms),
    settings,
    { now, base },
  );
  const zeros = [...adapter.weights.values()].map(({ data }) => new Float32Array(data.length));
  const total: Gradient = { loss: 0, gradients: zeros, logprobs: [] };
  for (const pack of packs) {
    const own = fixed.splice(0, pack.terms.length);
    const part = await gradientOfPack(
      model,
      adapter,
      pack,
      (scores) => clippedLoss(scores, own, settings),
      activations,
    );
    total.loss += part.loss;
    total.logprobs = total.logprobs.concat(part.logprobs);
    for (const [i, added] of part.gradients.entries()) {
      const sum = total.gradients[i];
      for (let j = 0; j < sum.length; j++) sum[j] += added[j];
    }
  }
  return total;
}
