/** Keeps weights in the GPU's memory, where every session of the WebGPU provider can read them. */
import ort from "onnxruntime-node";
import { InputError, messageOf } from "../../core/errors.ts";
import { encodeModel } from "./encode.ts";

const uploaders = new Map<number, ort.InferenceSession>();
const copies = new WeakMap<object, ort.Tensor>();
const freeing = new FinalizationRegistry<ort.Tensor>((copy) => copy.dispose());

async function uploaderOf(shape: number[]): Promise<ort.InferenceSession> {
  const [input, output] = ["x", "y"].map((name) => ({ name, dtype: "float32" as const, shape }));
  const nodes = [{ op: "Identity", inputs: ["x"], outputs: ["y"], attributes: {} }];
  const uploader =
    uploaders.get(shape.length) ??
    (await ort.InferenceSession.create(
      encodeModel({ nodes, inputs: [input], outputs: [output], constants: [] }),
      {
        executionProviders: ["webgpu"],
        preferredOutputLocation: "gpu-buffer",
        logSeverityLevel: 3,
      },
    ));
  uploaders.set(shape.length, uploader);
  return uploader;
}

/** The GPU's copy of `tensor`, which lives as long as its data does. */
export async function uploaded(tensor: ort.Tensor): Promise<ort.Tensor> {
  const known = copies.get(tensor.data);
  if (known) return known;
  const { y: copy } = await (await uploaderOf([...tensor.dims])).run({ x: tensor });
  copies.set(tensor.data, copy);
  freeing.register(tensor.data, copy);
  return copy;
}

export async function requireGpu(): Promise<void> {
  await uploaderOf([1]).catch((error) => {
    throw new InputError(
      `device: gpu needs a GPU with a Vulkan, Metal or Direct3D 12 driver, and WebGPU says: ${messageOf(error).split(". ").at(-1)}`,
    );
  });
}
