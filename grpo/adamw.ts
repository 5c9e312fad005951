/** AdamW with PyTorch's defaults, after clipping the gradient's norm. It changes the weights in place. */
import type { Weights } from "../models/embedded/safetensors.ts";

const [BETA1, BETA2, EPSILON, WEIGHT_DECAY, MAX_NORM] = [0.9, 0.999, 1e-8, 0.01, 1];

/** The step count, and both moments of each weight: all that must be saved to go on. */
export type OptimizerState = Weights;

function slot(state: OptimizerState, name: string, shape: number[]): Float32Array {
  if (!state.has(name)) state.set(name, { data: new Float32Array(shape.reduce((a, b) => a * b)), shape });
  return state.get(name)?.data as Float32Array;
}

/** `gradients` are in the order of `weights`. */
export function adamw(
  weights: Weights,
  gradients: Float32Array[],
  state: OptimizerState,
  learningRate: number,
): void {
  let squares = 0;
  for (const gradient of gradients)
    for (let i = 0; i < gradient.length; i++) squares += gradient[i] * gradient[i];
  const norm = Math.sqrt(squares);
  if (!Number.isFinite(norm)) throw new Error("The gradient is not finite. Lower train.learningRate.");
  const scale = Math.min(1, MAX_NORM / (norm + 1e-6));
  const step = ++slot(state, "step", [1])[0];
  const [unbias1, unbias2] = [1 - BETA1 ** step, 1 - BETA2 ** step];
  for (const [index, [name, { data, shape }]] of [...weights].entries()) {
    const [mean, square] = [slot(state, `${name}.exp_avg`, shape), slot(state, `${name}.exp_avg_sq`, shape)];
    for (let i = 0; i < data.length; i++) {
      const g = gradients[index][i] * scale;
      mean[i] = BETA1 * mean[i] + (1 - BETA1) * g;
      square[i] = BETA2 * square[i] + (1 - BETA2) * g * g;
      data[i] -=
        learningRate *
        (WEIGHT_DECAY * data[i] + mean[i] / unbias1 / (Math.sqrt(square[i] / unbias2) + EPSILON));
    }
  }
}
