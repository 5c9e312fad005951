/** A pretrained chat model that runs inside this process. */
import { totalmem } from "node:os";
import * as tf from "@tensorflow/tfjs-core";
import { InputError } from "../../core/errors.ts";
import { identityOf, type Model } from "../model.ts";
import { start } from "../onnx/evaluate.ts";
import { lasting } from "../onnx/recorder.ts";
import type { Adapter } from "./adapter.ts";
import { type Architecture, parseArchitecture } from "./architecture.ts";
import { Cache } from "./cache.ts";
import { type Json, loadTokenizer, readJson, required } from "./files.ts";
import { type ModelFiles, modelFiles, type OnDownload } from "./hub.ts";
import { readSafetensors, type Weights } from "./safetensors.ts";
import { Sampler } from "./sampler.ts";
import type { Runtime } from "./settings.ts";
import type { ChatTokenizer } from "./tokenizer.ts";
import type { Network, Tensors } from "./transformer.ts";

const MAX_PARAMETERS = 2e9;

function tensorsOf(weights: Weights, make: typeof lasting = tf.tensor): Tensors {
  return new Map([...weights].map(([name, { data, shape }]) => [name, make(data, shape)]));
}

function checkSize({ parameters }: Architecture, name: string): void {
  // Weights are held as 32-bit floats; as much again goes to the cache and to training.
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  const limit = Math.min(MAX_PARAMETERS, memory / 8);
  if (parameters <= limit) return;
  const billions = (count: number): string => `${(count / 1e9).toFixed(1)} billion`;
  throw new InputError(
    `The model "${name}" has ${billions(parameters)} parameters; the embedded model takes at most ` +
      `${billions(limit)} on this machine. Choose a smaller one.`,
  );
}

async function loadWeights(files: ModelFiles, name: string, architecture: Architecture): Promise<Weights> {
  const index = (await files.find("model.safetensors"))
    ? null
    : await files.find("model.safetensors.index.json");
  const shards = index ? Object.values((await readJson(index)).weight_map as Json) : ["model.safetensors"];
  const weights: Weights = new Map();
  for (const shard of new Set(shards)) {
    for (const entry of await readSafetensors(await required(files, name, String(shard))))
      weights.set(...entry);
  }
  const perLayer = [...Object.keys(architecture.modules), "input_layernorm", "post_attention_layernorm"];
  const missing = Array.from({ length: architecture.layers }, (_, i) =>
    perLayer.map((m) => `model.layers.${i}.${m}`),
  )
    .flat()
    .concat("model.embed_tokens", "model.norm", architecture.tiedHead ? [] : "lm_head")
    .find((module) => !weights.has(`${module}.weight`));
  if (missing) throw new InputError(`The weights of the model "${name}" lack ${missing}.weight.`);
  return weights;
}

interface LoadOptions extends Partial<Runtime> {
  onDownload?: OnDownload;
  cacheTokens?: number;
}

export class EmbeddedModel {
  readonly #sampler: Sampler;

  private constructor(
    /** The hub name or folder. */
    readonly name: string,
    readonly base: Network,
    readonly tokenizer: ChatTokenizer,
    cacheTokens?: number,
  ) {
    this.#sampler = new Sampler(tokenizer, new Cache(base.architecture, cacheTokens));
  }

  /** `name` is a Hugging Face name or an absolute folder. A refusal comes before any weights download. */
  static async load(
    name: string,
    { onDownload = () => {}, cacheTokens, device = "cpu", backend = "onnx" }: LoadOptions = {},
  ): Promise<EmbeddedModel> {
    await start({ device, backend });
    const files = await modelFiles(name, onDownload);
    const configPath = await required(files, name, "config.json");
    const config = await readJson(configPath);
    const architecture = parseArchitecture(config, configPath);
    checkSize(architecture, name);
    const tokenizer = await loadTokenizer(files, name);
    const weights = tensorsOf(await loadWeights(files, name, architecture), lasting);
    return new EmbeddedModel(name, { architecture, device, weights }, tokenizer, cacheTokens);
  }

  network(adapter: Adapter | null, weights = adapter && tensorsOf(adapter.weights)): Network {
    return adapter && weights
      ? { ...this.base, lora: { scale: adapter.alpha / adapter.rank, weights } }
      : this.base;
  }

  /** The base model, or the base with an adapter, as a policy. */
  serve(version: string, adapter: Adapter | null): Model {
    // A new object starts with an empty cache, so that what ran before cannot change its rounding.
    const net = { ...this.network(adapter) };
    return {
      version,
      tokenizer: identityOf(this.name),
      generate: (request) => this.#sampler.generate(net, request),
    };
  }
}
