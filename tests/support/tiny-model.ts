import { randomOf } from "../../core/random.ts";
import { parseArchitecture } from "../../models/embedded/architecture.ts";
import { encodeSafetensors } from "../../models/embedded/safetensors.ts";
import { scratch, write } from "../buffer/setup.ts";

const CONFIG = {
  model_type: "llama",
  hidden_size: 32,
  intermediate_size: 48,
  num_hidden_layers: 3,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  vocab_size: 99,
  max_position_embeddings: 2048,
  tie_word_embeddings: true,
};

/** One token for each printable ASCII character, the line break, and two markers. */
function tokenizer() {
  const characters = ["\n", ...Array.from({ length: 95 }, (_, i) => String.fromCharCode(32 + i))];
  const special = ["<unk>", "<s>", "</s>"];
  return {
    added_tokens: special.map((content, id) => ({ id, content, special: true })),
    normalizer: null,
    pre_tokenizer: null,
    post_processor: null,
    decoder: { type: "Fuse" },
    model: {
      type: "BPE",
      unk_token: "<unk>",
      vocab: Object.fromEntries([...special, ...characters].map((token, id) => [token, id])),
      merges: [],
    },
  };
}

/** The files of a real, small Llama with random weights. */
export function tinyFiles(changes = {}) {
  const { modules, layers, hidden, vocabulary } = parseArchitecture(CONFIG, "");
  const random = randomOf("tiny");
  const weights = new Map();
  const add = (name, shape, mean, spread) => {
    const data = Float32Array.from(
      { length: shape.reduce((a, b) => a * b) },
      () => mean + spread * (2 * random() - 1),
    );
    weights.set(`model.${name}.weight`, { shape, data });
  };
  add("embed_tokens", [vocabulary, hidden], 0, 0.3);
  add("norm", [hidden], 1, 0.2);
  for (let i = 0; i < layers; i++) {
    for (const [name, shape] of Object.entries(modules)) add(`layers.${i}.${name}`, shape, 0, 0.25);
    for (const name of ["input", "post_attention"]) add(`layers.${i}.${name}_layernorm`, [hidden], 1, 0.2);
  }
  const chat_template =
    "{% for m in messages %}<s>{{ m.role[0] }}{{ m.content }}</s>{% endfor %}{% if add_generation_prompt %}<s>a{% endif %}";
  return {
    "config.json": JSON.stringify({ ...CONFIG, ...changes }),
    "tokenizer.json": JSON.stringify(tokenizer()),
    "tokenizer_config.json": JSON.stringify({ eos_token: "</s>", chat_template }),
    "model.safetensors": encodeSafetensors(weights),
  };
}

export function tinyModel(changes = {}, files = {}) {
  const dir = scratch();
  for (const [name, data] of Object.entries({ ...tinyFiles(changes), ...files })) write(dir, name, data);
  return dir;
}

export function ask(content, settings = {}) {
  return {
    messages: [{ role: "user", content }],
    temperature: 1,
    maxTokens: 12,
    seed: 1,
    constraint: null,
    ...settings,
  };
}
