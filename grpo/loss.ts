/** The clipped GRPO objective, with token-level ratios against the cached behaviour log-probs. */
import * as tf from "@tensorflow/tfjs";
import type { Scores } from "../models/embedded/scoring.ts";
import type { Episode } from "./groups.ts";
import type { Term } from "./packing.ts";

export interface LossSettings {
  clip: number;
  /**
   * Rewards doubt among constrained choices. Without it a small model settles on one option within a
   * few steps, its groups lose their variance, and learning stops.
   */
  entropy: number;
  /** Whether each token or each episode of a step counts the same. */
  average: "token" | "episode";
}

/** Keeps the ratio of a very stale token finite. */
const MAX_LOG_RATIO = 20;

/** The share of the step's loss that a term carries. `terms` are all the terms of the step. */
export function weigher(terms: Term[], { average }: LossSettings): (term: Term) => number {
  if (average === "token") return () => 1 / terms.length;
  const lengths = new Map<Episode, number>();
  for (const { episode } of terms) lengths.set(episode, (lengths.get(episode) ?? 0) + 1);
  return ({ episode }) => 1 / (lengths.size * (lengths.get(episode) as number));
}

export function clippedLoss(
  { logprobs, entropies }: Scores,
  terms: Term[],
  weightOf: (term: Term) => number,
  { clip, entropy }: LossSettings,
): tf.Scalar {
  const column = (value: (term: Term) => number): tf.Tensor => tf.tensor(Float32Array.from(terms, value));
  const logRatio = tf.sub(
    logprobs,
    column((term) => term.behaviourLogprob),
  );
  const ratio = tf.exp(tf.minimum(logRatio, MAX_LOG_RATIO));
  const advantage = column((term) => term.episode.advantage * weightOf(term));
  const clipped = tf.minimum(tf.maximum(ratio, 1 - clip), 1 + clip);
  const gain = tf.minimum(tf.mul(ratio, advantage), tf.mul(clipped, advantage));
  const bonus = tf.mul(
    entropies,
    column((term) => entropy * weightOf(term)),
  );
  return tf.neg(tf.sum(tf.add(gain, bonus)));
}

/** Whether the clip took this term's gradient away. */
export function isClipped(
  logprob: number,
  { behaviourLogprob, episode }: Term,
  { clip }: LossSettings,
): boolean {
  const ratio = Math.exp(logprob - behaviourLogprob);
  return episode.advantage > 0 ? ratio > 1 + clip : episode.advantage < 0 && ratio < 1 - clip;
}
