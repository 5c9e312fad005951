/** The shape of a model, from its config.json. Whatever the transformer would get wrong is refused. */
import { z } from "zod";
import { InputError } from "../../core/errors.ts";

const size = z.int().positive();

const Rope = z.object({
  rope_type: z.string().optional(),
  type: z.string().optional(),
  rope_theta: z.number().optional(),
  factor: z.number().default(1),
  low_freq_factor: z.number().default(1),
  high_freq_factor: z.number().default(4),
  original_max_position_embeddings: size.default(8192),
});

const Config = z.object({
  hidden_size: size,
  intermediate_size: size,
  num_hidden_layers: size,
  num_attention_heads: size,
  num_key_value_heads: size.nullish(),
  head_dim: size.nullish(),
  vocab_size: size,
  max_position_embeddings: size,
  rms_norm_eps: z.number().default(1e-6),
  hidden_act: z.literal("silu", "only silu is supported").default("silu"),
  tie_word_embeddings: z.boolean().default(false),
  sliding_window: size.nullish(),
  use_sliding_window: z.boolean().optional(),
  rope_theta: z.number().default(10_000),
  rope_scaling: Rope.nullish(),
  rope_parameters: Rope.nullish(),
  quantization_config: z.null("quantised weights are not supported").optional(),
});

const FAMILIES = ["llama", "mistral", "qwen2", "qwen3"];

export interface Architecture {
  hidden: number;
  layers: number;
  heads: number;
  kvHeads: number;
  headSize: number;
  vocabulary: number;
  /** The longest sequence; within a sliding window, attention is the plain causal kind. */
  context: number;
  normEpsilon: number;
  tiedHead: boolean;
  /** Radians per position, for each rotated pair of a head. */
  frequencies: number[];
  /** [outputs, inputs] of each linear module of a layer. */
  modules: Record<string, [number, number]>;
  parameters: number;
}

function ropeFrequencies(config: z.infer<typeof Config>, headSize: number, path: string): number[] {
  const rope = config.rope_parameters ?? config.rope_scaling ?? Rope.parse({});
  const kind = rope.rope_type ?? rope.type ?? "default";
  const theta = rope.rope_theta ?? config.rope_theta;
  const plain = Array.from({ length: headSize / 2 }, (_, i) => theta ** ((-2 * i) / headSize));
  if (kind === "default") return plain;
  if (kind === "linear") return plain.map((frequency) => frequency / rope.factor);
  if (kind !== "llama3") throw new InputError(`${path}: rope scaling "${kind}" is not supported.`);
  return plain.map((frequency) => {
    const turns = (rope.original_max_position_embeddings * frequency) / (2 * Math.PI);
    const blend = (turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor);
    const kept = Math.min(1, Math.max(0, blend));
    return frequency * (kept + (1 - kept) / rope.factor);
  });
}

export function parseArchitecture(json: Record<string, unknown>, path: string): Architecture {
  if (!FAMILIES.includes(String(json.model_type))) {
    throw new InputError(
      `${path}: model type "${json.model_type}" is not supported; the embedded model runs ${FAMILIES.join(", ")}.`,
    );
  }
  const { data: config, error } = Config.safeParse(json);
  if (error) throw new InputError(`${path}: ${error.issues[0].path.join(".")}: ${error.issues[0].message}.`);
  const { hidden_size: hidden, intermediate_size: wide, num_attention_heads: heads } = config;
  const kvHeads = config.num_key_value_heads ?? heads;
  const headSize = config.head_dim ?? hidden / heads;
  const modules: Architecture["modules"] = {
    "self_attn.q_proj": [heads * headSize, hidden],
    "self_attn.k_proj": [kvHeads * headSize, hidden],
    "self_attn.v_proj": [kvHeads * headSize, hidden],
    "self_attn.o_proj": [hidden, heads * headSize],
    "mlp.gate_proj": [wide, hidden],
    "mlp.up_proj": [wide, hidden],
    "mlp.down_proj": [hidden, wide],
  };
  const perLayer = Object.values(modules).reduce((sum, [outputs, inputs]) => sum + outputs * inputs, 0);
  const window = config.use_sliding_window === false ? null : config.sliding_window;
  return {
    hidden,
    layers: config.num_hidden_layers,
    heads,
    kvHeads,
    headSize,
    vocabulary: config.vocab_size,
    context: Math.min(config.max_position_embeddings, window ?? Number.POSITIVE_INFINITY),
    normEpsilon: config.rms_norm_eps,
    tiedHead: config.tie_word_embeddings,
    frequencies: ropeFrequencies(config, headSize, path),
    modules,
    parameters:
      perLayer * config.num_hidden_layers + config.vocab_size * hidden * (config.tie_word_embeddings ? 1 : 2),
  };
}
