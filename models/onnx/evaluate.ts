/** Runs a TensorFlow.js function. On the recorder, all of it, gradients too, runs as one ONNX graph. */
import { createRequire } from "node:module";
import * as tf from "@tensorflow/tfjs-core";
import { InputError, messageOf } from "../../core/errors.ts";
import type { Device, Runtime } from "../embedded/settings.ts";
import { requireGpu } from "./gpu.ts";
import { link } from "./link.ts";
import { RECORDER, record } from "./recorder.ts";
import { run } from "./sessions.ts";

/** What tfjs-node calls its backend. */
const TENSORFLOW = "tensorflow";

/** Makes a backend the active one. TensorFlow.js has one for the whole process. */
export async function start({ backend, device }: Runtime): Promise<void> {
  if (backend === "onnx") {
    if (tf.getBackend() === TENSORFLOW)
      throw new InputError("This process already runs models on tfjs-node.");
    if (device === "gpu") await requireGpu();
    return;
  }
  if (device === "gpu") throw new InputError("device: gpu needs backend: onnx.");
  try {
    createRequire(import.meta.url)("@tensorflow/tfjs-node");
  } catch (error) {
    throw new InputError(
      `backend: tfjs-node needs "npm install @tensorflow/tfjs-node", on Node 20 or 22: ${messageOf(error).split("\n")[0]}`,
    );
  }
  await tf.setBackend(TENSORFLOW);
}

/** The values of the float tensors that `compute` returns, on whichever backend is active. */
export async function evaluate(device: Device, compute: () => tf.Tensor[]): Promise<Float32Array[]> {
  const outputs = record(device, compute);
  try {
    if (tf.getBackend() === RECORDER) return await run(link(outputs), device);
    return await Promise.all(outputs.map((output) => output.data<"float32">()));
  } finally {
    tf.dispose(outputs);
  }
}
