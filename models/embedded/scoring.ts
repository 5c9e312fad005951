/** Log-probs of given tokens, as the sampler would have computed them, in a form that has gradients. */
import * as tf from "@tensorflow/tfjs-core";
import { type Choice, logits, type Network } from "./transformer.ts";

export interface Target extends Choice {
  /** The row of the token before it, from whose state it is predicted. */
  row: number;
  token: number;
}

/** One value for each target, in their order. */
export interface Scores {
  logprobs: tf.Tensor;
  /** The entropy of a constrained choice, and 0 for a free one. */
  entropies: tf.Tensor;
}

const indices = <T>(items: T[], indexOf: (item: T, i: number) => number | undefined): tf.Tensor =>
  tf.tensor(Int32Array.from(items, (item, i) => indexOf(item, i) as number));

/** Targets that are all constrained or all free. Those that share a distribution share its row. */
function scoreAlike(net: Network, states: tf.Tensor, targets: Target[], head?: tf.Tensor): Scores {
  const keys = targets.map(({ row, temperature, allowed }) => `${row} ${temperature} ${allowed}`);
  const distinct = new Map(keys.map((key, i) => [key, targets[i]]));
  const rowOf = new Map([...distinct.keys()].map((key, i) => [key, i]));
  const choices = [...distinct.values()];
  const { values, columnOf } = logits(
    net,
    tf.gather(
      states,
      indices(choices, ({ row }) => row),
    ),
    choices,
    head,
  );
  const all = tf.logSoftmax(values);
  const width = values.shape[1] as number;
  const places = indices(targets, ({ token }, i) => (rowOf.get(keys[i]) as number) * width + columnOf(token));
  return {
    logprobs: tf.gather(tf.reshape(all, [-1]), places),
    entropies: targets[0].allowed
      ? tf.gather(
          tf.neg(tf.sum(tf.mul(tf.exp(all), all), 1)),
          indices(keys, (key) => rowOf.get(key)),
        )
      : tf.zeros([targets.length]),
  };
}

/** `states` are the last layer's. */
export function score(net: Network, states: tf.Tensor, targets: Target[]): Scores {
  const kinds = [targets.filter(({ allowed }) => allowed), targets.filter(({ allowed }) => !allowed)];
  const parts = kinds.map((kind, isFree) => {
    if (kind.length > 0) return scoreAlike(net, states, kind);
    // A stand-in with a vocabulary of one: every pass is then the same graph, and shares its memory.
    kind.push({ row: 0, token: 0, allowed: isFree ? null : [0], temperature: 1 });
    return scoreAlike(net, states, kind, tf.zeros([1, net.architecture.hidden]));
  });
  const placeOf = new Map(kinds.flat().map((target, i) => [target, i]));
  const order = indices(targets, (target) => placeOf.get(target));
  const joined = (field: keyof Scores): tf.Tensor =>
    tf.gather(tf.concat(parts.map((part) => part[field])), order);
  return { logprobs: joined("logprobs"), entropies: joined("entropies") };
}
