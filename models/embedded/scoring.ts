/** Log-probs of given tokens, as the sampler would have computed them, in a form that has gradients. */
import * as tf from "@tensorflow/tfjs";
import { type Choice, logits, type Network } from "./transformer.ts";

export interface Target extends Choice {
  /** The row of the token before it, from whose state it is predicted. */
  row: number;
  token: number;
}

/** Targets that are all constrained or all free. Those that share a distribution share its row. */
function scoreAlike(net: Network, states: tf.Tensor, targets: Target[]): tf.Tensor {
  const keys = targets.map(({ row, temperature, allowed }) => `${row} ${temperature} ${allowed}`);
  const distinct = new Map(keys.map((key, i) => [key, targets[i]]));
  const indexOf = new Map([...distinct.keys()].map((key, i) => [key, i]));
  const choices = [...distinct.values()];
  const rows = tf.tensor(Int32Array.from(choices, ({ row }) => row));
  const { values, columnOf } = logits(net, tf.gather(states, rows), choices);
  const width = values.shape[1] as number;
  const places = Int32Array.from(
    targets,
    ({ token }, i) => (indexOf.get(keys[i]) as number) * width + columnOf(token),
  );
  return tf.gather(tf.reshape(tf.logSoftmax(values), [-1]), tf.tensor(places));
}

/** One log-prob for each target, in their order. */
export function score(net: Network, states: tf.Tensor, targets: Target[]): tf.Tensor {
  const kinds = [targets.filter(({ allowed }) => allowed), targets.filter(({ allowed }) => !allowed)];
  const parts = kinds.filter((kind) => kind.length > 0).map((kind) => scoreAlike(net, states, kind));
  const placeOf = new Map(kinds.flat().map((target, i) => [target, i]));
  return tf.gather(
    tf.concat(parts),
    tf.tensor(Int32Array.from(targets, (target) => placeOf.get(target) as number)),
  );
}
