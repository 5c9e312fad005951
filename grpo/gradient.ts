/**
 * The loss and its gradient over the packs of one optimiser step. A pack whose activations would not
 * fit, such as one very long turn, goes backward a few layers at a time, at the cost of a second pass.
 */
import * as tf from "@tensorflow/tfjs";
import type { Adapter } from "../models/embedded/adapter.ts";
import type { Architecture } from "../models/embedded/architecture.ts";
import type { EmbeddedModel } from "../models/embedded/embedded.ts";
import { score } from "../models/embedded/scoring.ts";
import { decode, embed } from "../models/embedded/transformer.ts";
import { evaluate } from "../models/onnx/evaluate.ts";
import { clippedLoss, type LossSettings, weigher } from "./loss.ts";
import type { Pack, Term } from "./packing.ts";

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

/** The layers below the adapter never change, so each pack goes through them once. */
const frozenStates = new WeakMap<Pack, Float32Array>();

async function belowAdapter(
  { base }: EmbeddedModel,
  { firstLayer: to }: Adapter,
  pack: Pack,
): Promise<Float32Array> {
  const { layout } = pack;
  const states =
    frozenStates.get(pack) ??
    (await evaluate(() => [decode(base, layout, embed(base, layout), { to }).states]))[0];
  frozenStates.set(pack, states);
  return states;
}

async function gradientOfPack(
  model: EmbeddedModel,
  adapter: Adapter,
  pack: Pack,
  lossOf: (scores: ReturnType<typeof score>, terms: Term[]) => tf.Scalar,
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
    const upstream = to < layers ? await backward(to, (await evaluate(forward))[0]) : null;
    const place = (layer: number): number =>
      ((layer - adapter.firstLayer) * adapter.weights.size) / (layers - adapter.firstLayer);
    const own = [...adapter.weights].slice(place(from), place(to));
    const outputs = await evaluate(() => {
      const kept: tf.Tensor[] = [];
      const { value, grads } = tf.valueAndGrads((x, ...lora) => {
        const net = model.network(adapter, new Map(own.map(([name], i) => [name, lora[i]])));
        const { states } = decode(net, layout, x, { from, to });
        if (upstream) return tf.sum(tf.mul(states, statesOf(upstream)));
        const scores = score(net, states, terms);
        kept.push(tf.keep(scores.logprobs));
        return lossOf(scores, terms);
      })([statesOf(input), ...own.map(([, { data, shape }]) => tf.tensor(data, shape))]);
      return [value, ...grads, ...kept];
    });
    if (!upstream)
      Object.assign(result, { loss: outputs[0][0], logprobs: [...(outputs.pop() as Float32Array)] });
    result.gradients.unshift(...outputs.slice(2));
    return outputs[1];
  }

  await backward(adapter.firstLayer, await belowAdapter(model, adapter, pack));
  return result;
}

export async function gradientOf(
  model: EmbeddedModel,
  adapter: Adapter,
  packs: Pack[],
  settings: LossSettings,
  activations = ACTIVATIONS,
): Promise<Gradient> {
  const weightOf = weigher(
    packs.flatMap(({ terms }) => terms),
    settings,
  );
  const zeros = [...adapter.weights.values()].map(({ data }) => new Float32Array(data.length));
  const total: Gradient = { loss: 0, gradients: zeros, logprobs: [] };
  for (const pack of packs) {
    const part = await gradientOfPack(
      model,
      adapter,
      pack,
      (scores, terms) => clippedLoss(scores, terms, weightOf, settings),
      activations,
    );
    total.loss += part.loss;
    total.logprobs = total.logprobs.concat(part.logprobs);
    for (const [i, sum] of total.gradients.entries()) {
      for (let j = 0; j < sum.length; j++) sum[j] += part.gradients[i][j];
    }
  }
  return total;
}
