/** The clipped GRPO objective, against the cached behaviour log-probs. */
import * as tf from "@tensorflow/tfjs-core";
// It registers the gradients of the ops, which the Node build of tfjs-core lacks.
import "@tensorflow/tfjs-layers";
import type { Scores } from "../models/embedded/scoring.ts";
import type { Episode } from "./groups.ts";
import type { Term } from "./packing.ts";
import type { TrainSettings } from "./settings.ts";

export type LossSettings = Pick<TrainSettings, "ratio" | "clip" | "clipHigh" | "average" | "kl" | "entropy">;

/** Keeps the ratio of a very stale token finite. */
const MAX_LOG_RATIO = 20;

/** What the loss holds fixed for one term. */
export interface Fixed {
  advantage: number;
  /** Its share of the step's loss. */
  weight: number;
  /** The log of its ratio's denominator. */
  against: number;
  /** Its log-prob under the base model. */
  base: number;
}

/**
 * `terms` are all those of one optimiser step. Sequence ratios need `now`, their log-probs as the weights
 * stand: each denominator is then set so that the token's ratio is its episode's, with the token's own gradient.
 */
export function fixedOf(
  terms: Pick<Term, "episode" | "behaviourLogprob">[],
  { average }: LossSettings,
  { now, base }: { now?: number[]; base?: number[] },
): Fixed[] {
  const totals = new Map<Episode, { length: number; logRatio: number }>();
  for (const [i, { episode, behaviourLogprob }] of terms.entries()) {
    const { length, logRatio } = totals.get(episode) ?? { length: 0, logRatio: 0 };
    totals.set(episode, { length: length + 1, logRatio: logRatio + (now?.[i] ?? 0) - behaviourLogprob });
  }
  return terms.map(({ episode, behaviourLogprob }, i) => {
    const { length, logRatio } = totals.get(episode) as { length: number; logRatio: number };
    return {
      advantage: episode.advantage,
      weight: 1 / (average === "token" ? terms.length : totals.size * length),
      against: now ? now[i] - logRatio / length : behaviourLogprob,
      base: base?.[i] ?? 0,
    };
  });
}

export function clippedLoss(
  { logprobs, entropies }: Scores,
  fixed: Fixed[],
  { clip, clipHigh = clip, kl, entropy }: LossSettings,
): tf.Scalar {
  const column = (field: keyof Fixed): tf.Tensor =>
    tf.tensor(Float32Array.from(fixed, (term) => term[field]));
  const ratio = tf.exp(tf.minimum(tf.sub(logprobs, column("against")), MAX_LOG_RATIO));
  const clipped = tf.minimum(tf.maximum(ratio, 1 - clip), 1 + clipHigh);
  const advantage = column("advantage");
  let gain = tf.add(
    tf.minimum(tf.mul(ratio, advantage), tf.mul(clipped, advantage)),
    tf.mul(entropies, entropy),
  );
  if (kl > 0) {
    const gap = tf.minimum(tf.sub(column("base"), logprobs), MAX_LOG_RATIO);
    gain = tf.sub(gain, tf.mul(tf.sub(tf.sub(tf.exp(gap), gap), 1), kl));
  }
  return tf.neg(tf.sum(tf.mul(gain, column("weight"))));
}
