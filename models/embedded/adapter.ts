/** LoRA adapters, stored as the folders that PEFT reads and writes. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { randomOf } from "../../core/random.ts";
import type { Architecture } from "./architecture.ts";
import { encodeSafetensors, readSafetensors, type Weights } from "./safetensors.ts";
import { loraName } from "./transformer.ts";

export interface Adapter {
  rank: number;
  alpha: number;
  /** The adapter covers every linear module from this layer up. */
  firstLayer: number;
  /** In the order of the layers. */
  weights: Weights;
}

/** An adapter on the top `layers` that changes nothing yet: as in PEFT, A is uniform and B is zero. */
export function freshAdapter(
  architecture: Architecture,
  rank: number,
  layers: number,
  seed: number,
): Adapter {
  const random = randomOf("adapter", seed);
  const firstLayer = Math.max(0, architecture.layers - layers);
  const weights: Weights = new Map();
  for (let layer = firstLayer; layer < architecture.layers; layer++) {
    for (const [name, [outputs, inputs]] of Object.entries(architecture.modules)) {
      const module = `model.layers.${layer}.${name}`;
      const data = Float32Array.from({ length: rank * inputs }, () => (2 * random() - 1) / Math.sqrt(inputs));
      weights.set(loraName(module, "A"), { data, shape: [rank, inputs] });
      weights.set(loraName(module, "B"), { data: new Float32Array(outputs * rank), shape: [outputs, rank] });
    }
  }
  return { rank, alpha: 2 * rank, firstLayer, weights };
}

export function adapterFiles(
  adapter: Adapter,
  base: string,
  architecture: Architecture,
): Record<string, Buffer | string> {
  const { rank, alpha, firstLayer } = adapter;
  const config = {
    peft_type: "LORA",
    task_type: "CAUSAL_LM",
    base_model_name_or_path: base,
    r: rank,
    lora_alpha: alpha,
    lora_dropout: 0,
    bias: "none",
    target_modules: Object.keys(architecture.modules).map((module) => module.split(".")[1]),
    layers_to_transform: Array.from({ length: architecture.layers - firstLayer }, (_, i) => firstLayer + i),
  };
  return {
    "adapter_config.json": `${JSON.stringify(config, null, 2)}\n`,
    "adapter_model.safetensors": encodeSafetensors(adapter.weights),
  };
}

export async function readAdapter(folder: string): Promise<Adapter> {
  const config = JSON.parse(await readFile(join(folder, "adapter_config.json"), "utf8"));
  return {
    rank: config.r,
    alpha: config.lora_alpha,
    firstLayer: config.layers_to_transform[0],
    weights: await readSafetensors(join(folder, "adapter_model.safetensors")),
  };
}
