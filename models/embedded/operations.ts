/**
 * Normalisation, rotation and the gated unit. Left to autodiff, each would make many passes over memory,
 * so each states its own gradient, and names the ONNX operator that does its work in one pass.
 */
import * as tf from "@tensorflow/tfjs-core";
import { fused } from "../onnx/recorder.ts";
import type { Architecture } from "./architecture.ts";

type Save = (tensors: tf.Tensor[]) => void;

/** `backward` gives the gradient of each input. Of the pass's tensors, it may read only those that `forward` saved. */
export function withGradient(
  inputs: tf.Tensor[],
  forward: (save: Save) => tf.Tensor,
  backward: (gradient: tf.Tensor, saved: tf.Tensor[]) => tf.Tensor[],
): tf.Tensor {
  if (!tf.engine().isTapeOn()) return forward(() => {});
  return tf.customGrad((...given) => ({ value: forward(given.at(-1) as Save), gradFunc: backward }))(
    ...inputs,
  );
}

/** RMSNorm over the last axis. The weight is frozen. */
export function normalise(x: tf.Tensor, weight: tf.Tensor, epsilon: number): tf.Tensor {
  const scaleOf = (y: tf.Tensor): tf.Tensor => tf.rsqrt(tf.add(tf.mean(tf.mul(y, y), -1, true), epsilon));
  return withGradient(
    [x],
    (save) => {
      save([x]);
      const plain = (): tf.Tensor[] => [tf.mul(tf.mul(x, scaleOf(x)), weight)];
      return fused("RMSNormalization", [x, weight], { epsilon: Float32Array.of(epsilon) }, plain)[0];
    },
    (gradient, [input]) => {
      const [scale, weighted] = [scaleOf(input), tf.mul(gradient, weight)];
      const along = tf.mul(tf.mean(tf.mul(weighted, input), -1, true), tf.mul(scale, scale));
      return [tf.mul(tf.sub(weighted, tf.mul(input, along)), scale)];
    },
  );
}

/** The cosines and sines of each row's angles, as [1, rows, headSize / 2]. */
export type Angles = [tf.Tensor, tf.Tensor];

export function anglesOf({ frequencies }: Architecture, positions: Int32Array): Angles {
  const [cos, sin] = [Math.cos, Math.sin].map((wave) => {
    const values = new Float32Array(positions.length * frequencies.length);
    for (let row = 0, at = 0; row < positions.length; row++) {
      for (const frequency of frequencies) values[at++] = wave(positions[row] * frequency);
    }
    return tf.tensor(values, [1, positions.length, frequencies.length]);
  });
  return [cos, sin];
}

/** Rotates each head of `x`, which is [1, rows, heads × headSize]. The gradient is the rotation back. */
export function rotate(x: tf.Tensor, [cos, sin]: Angles): tf.Tensor {
  const [, rows, half] = cos.shape;
  const heads = x.size / cos.size / 2;
  const turned = (y: tf.Tensor, ...waves: Angles): tf.Tensor[] =>
    fused("RotaryEmbedding", [y, ...waves], { num_heads: heads }, () => {
      const [c, s] = waves.map((wave) => tf.reshape(wave, [rows, 1, half]));
      const [a, b] = tf.split(tf.reshape(y, [rows, heads, 2 * half]), 2, 2);
      const halves = [tf.sub(tf.mul(a, c), tf.mul(b, s)), tf.add(tf.mul(b, c), tf.mul(a, s))];
      return [tf.reshape(tf.concat(halves, 2), y.shape)];
    });
  return withGradient(
    [x],
    (save) => {
      save([cos, sin]);
      return turned(x, cos, sin)[0];
    },
    (gradient, [cosine, sine]) => turned(gradient, cosine, tf.neg(sine)),
  );
}

/** SiLU of `gate`, times `up`. */
export function gated(gate: tf.Tensor, up: tf.Tensor): tf.Tensor {
  return withGradient(
    [gate, up],
    (save) => {
      const openness = tf.sigmoid(gate);
      const silu = tf.mul(gate, openness);
      const value = tf.mul(silu, up);
      save([openness, silu, up, value]);
      return value;
    },
    (gradient, [openness, silu, other, value]) => [
      tf.mul(gradient, tf.add(value, tf.mul(openness, tf.sub(other, value)))),
      tf.mul(gradient, silu),
    ],
  );
}
