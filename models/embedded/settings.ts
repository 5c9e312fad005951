import { z } from "zod";

export const Embedded = z.strictObject({
  provider: z.literal("embedded").default("embedded"),
  model: z.string().default("HuggingFaceTB/SmolLM2-135M-Instruct"),
  /** `gpu` is ONNX Runtime's WebGPU provider. */
  device: z.enum(["cpu", "gpu"]).default("cpu"),
  backend: z.enum(["onnx", "tfjs-node"]).default("onnx"),
});

export type Runtime = Pick<z.output<typeof Embedded>, "device" | "backend">;
export type Device = Runtime["device"];
