/** The loss and its gradient over the packs of one optimiser step. */
import * as tf from "@tensorflow/tfjs";
import type { Adapter } from "../models/embedded/adapter.ts";
import type { EmbeddedModel } from "../models/embedded/embedded.ts";
import { score } from "../models/embedded/scoring.ts";
import { decode, embed } from "../models/embedded/transformer.ts";
import { evaluate } from "../models/onnx/evaluate.ts";
import { clippedLoss, type LossSettings, weigher } from "./loss.ts";
import type { Pack } from "./packing.ts";

export interface Gradient {
  loss: number;
  /** In the order of the adapter's weights. */
  gradients: Float32Array[];
  /** The adapter's log-prob for each term of each pack, in order. */
  logprobs: number[];
}

/** The layers below the adapter never change, so each pack goes through them once. */
const frozenStates = new WeakMap<Pack, Float32Array>();

async function belowAdapter(
  { base }: EmbeddedModel,
  { firstLayer }: Adapter,
  pack: Pack,
): Promise<Float32Array> {
  const { layout } = pack;
  const states =
    frozenStates.get(pack) ??
    (await evaluate(() => [decode(base, layout, embed(base, layout), { to: firstLayer }).states]))[0];
  frozenStates.set(pack, states);
  return states;
}

export async function gradientOf(
  model: EmbeddedModel,
  adapter: Adapter,
  packs: Pack[],
  settings: LossSettings,
): Promise<Gradient> {
  const weightOf = weigher(
    packs.flatMap(({ terms }) => terms),
    settings,
  );
  const [names, weights] = [[...adapter.weights.keys()], [...adapter.weights.values()]];
  const total: Gradient = {
    loss: 0,
    gradients: weights.map(({ data }) => new Float32Array(data.length)),
    logprobs: [],
  };
  for (const pack of packs) {
    const { layout, terms } = pack;
    const below = await belowAdapter(model, adapter, pack);
    const [[loss], logprobs, ...gradients] = await evaluate(() => {
      let scored: tf.Tensor | undefined;
      const { value, grads } = tf.valueAndGrads((...lora) => {
        const net = model.network(adapter, new Map(names.map((name, i) => [name, lora[i]])));
        const input = tf.tensor(below, [layout.tokens.length, net.architecture.hidden]);
        const scores = score(net, decode(net, layout, input, { from: adapter.firstLayer }).states, terms);
        scored = tf.keep(scores.logprobs);
        return clippedLoss(scores, terms, weightOf, settings);
      })(weights.map(({ data, shape }) => tf.tensor(data, shape)));
      return [value, scored as tf.Tensor, ...grads];
    });
    total.loss += loss;
    total.logprobs = total.logprobs.concat([...logprobs]);
    for (const [i, sum] of total.gradients.entries()) {
      for (let j = 0; j < sum.length; j++) sum[j] += gradients[i][j];
    }
  }
  return total;
}
