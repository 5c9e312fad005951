/** LoRA adapters, stored as the folders that PEFT reads and writes. */
import { join } from "node:path";
import { z } from "zod";
import { InputError } from "../../core/errors.ts";
import { readText } from "../../core/files.ts";
import { randomOf } from "../../core/random.ts";
import { parseYaml } from "../../core/yaml.ts";
import type { Architecture } from "./architecture.ts";
import { encodeSafetensors, readSafetensors, type Weights } from "./safetensors.ts";
import { loraName } from "./transformer.ts";

export interface Adapter {
  rank: number;
  alpha: number;
  /** The lowest layer that it changes. */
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

const unused = (key: string) =>
  z.union([z.literal(false), z.null(), z.strictObject({})], `${key} is not supported`).optional();

const Config = z.object({
  peft_type: z.literal("LORA"),
  r: z.int().positive(),
  lora_alpha: z.number(),
  use_rslora: z.boolean().optional(),
  use_dora: unused("DoRA"),
  rank_pattern: unused("a rank per module"),
  alpha_pattern: unused("an alpha per module"),
});

/** Reads a plain LoRA adapter on the linear modules of `architecture`'s layers, and refuses any other. */
export async function readAdapter(folder: string, architecture: Architecture): Promise<Adapter> {
  const path = join(folder, "adapter_config.json");
  const { r: rank, lora_alpha, use_rslora } = parseYaml(await readText(path), path, Config);
  const weights = await readSafetensors(join(folder, "adapter_model.safetensors"));
  const ordered: Weights = new Map();
  let firstLayer = architecture.layers;
  for (let layer = 0; layer < architecture.layers; layer++) {
    for (const module of Object.keys(architecture.modules)) {
      for (const name of (["A", "B"] as const).map((factor) =>
        loraName(`model.layers.${layer}.${module}`, factor),
      )) {
        const weight = weights.get(name);
        if (!weight) continue;
        ordered.set(name, weight);
        firstLayer = Math.min(firstLayer, layer);
      }
    }
  }
  const foreign = [...weights.keys()].find((name) => !ordered.has(name));
  if (foreign) throw new InputError(`${folder}: the embedded model cannot serve an adapter with ${foreign}.`);
  return { rank, alpha: lora_alpha * (use_rslora ? Math.sqrt(rank) : 1), firstLayer, weights: ordered };
}
