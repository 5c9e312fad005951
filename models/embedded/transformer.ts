/** The Llama-style decoder with LoRA, in TensorFlow.js. Sampling and training both run this code. */
import * as tf from "@tensorflow/tfjs";
import type { Architecture } from "./architecture.ts";
import { HIDDEN, type Layout } from "./tree.ts";

/** Tensors by their Hugging Face or PEFT names. */
export type Tensors = Map<string, tf.Tensor>;

export interface Network {
  architecture: Architecture;
  weights: Tensors;
  /** Absent for the base model. */
  lora?: { scale: number; weights: Tensors };
}

/** Keys or values, as [kvHeads, tokens, headSize]: two tensors a layer. */
export type KeyValues = tf.Tensor[];

export function loraName(module: string, factor: "A" | "B"): string {
  return `base_model.model.${module}.lora_${factor}.weight`;
}

function weight({ weights }: Network, name: string): tf.Tensor {
  return weights.get(`${name}.weight`) as tf.Tensor;
}

function linear(net: Network, module: string, x: tf.Tensor): tf.Tensor {
  let y = tf.matMul(x, weight(net, module), false, true);
  const bias = net.weights.get(`${module}.bias`);
  if (bias) y = tf.add(y, bias);
  const [a, b] = (["A", "B"] as const).map((factor) => net.lora?.weights.get(loraName(module, factor)));
  if (!net.lora || !a || !b) return y;
  return tf.add(y, tf.matMul(tf.mul(tf.matMul(x, a, false, true), net.lora.scale), b, false, true));
}

function norm(net: Network, module: string, x: tf.Tensor): tf.Tensor {
  const power = tf.mean(tf.mul(x, x), -1, true);
  return tf.mul(tf.mul(x, tf.rsqrt(tf.add(power, net.architecture.normEpsilon))), weight(net, module));
}

/** What all the layers of one pass share. */
interface Pass {
  blocks: number;
  cos: tf.Tensor;
  /** Negated on the first half of a head. */
  sin: tf.Tensor;
  slots: tf.Tensor;
  rows: tf.Tensor;
  mask: tf.Tensor;
}

function beginPass({ frequencies, headSize }: Architecture, layout: Layout): Pass {
  const { blocks, positions } = layout;
  const [cos, sin] = [0, 1].map(() => new Float32Array(positions.length * headSize));
  for (const [row, position] of positions.entries()) {
    for (const [i, frequency] of frequencies.entries()) {
      const [first, second] = [row * headSize + i, row * headSize + i + headSize / 2];
      cos[first] = cos[second] = Math.cos(position * frequency);
      sin[second] = Math.sin(position * frequency);
      sin[first] = -sin[second];
    }
  }
  const width = (layout.slots.length + layout.rows.length) / blocks;
  return {
    blocks,
    cos: tf.tensor(cos, [positions.length, 1, headSize]),
    sin: tf.tensor(sin, [positions.length, 1, headSize]),
    slots: tf.tensor(layout.slots, [blocks, layout.slots.length / blocks]),
    rows: tf.tensor(layout.rows, [blocks, layout.rows.length / blocks]),
    mask: tf.tensor(layout.mask, [blocks, layout.mask.length / blocks / width, width]),
  };
}

function attention(net: Network, module: string, x: tf.Tensor, pass: Pass, past?: KeyValues): tf.Tensor[] {
  const { kvHeads, headSize } = net.architecture;
  const rows = x.shape[0];
  const batch = kvHeads * pass.blocks;
  const project = (name: string): tf.Tensor =>
    tf.reshape(linear(net, `${module}.${name}_proj`, x), [rows, -1, headSize]);
  const rotated = (name: string): tf.Tensor => {
    const normed = weight(net, `${module}.${name}_norm`);
    const y = normed ? norm(net, `${module}.${name}_norm`, project(name)) : project(name);
    return tf.add(tf.mul(y, pass.cos), tf.mul(tf.concat(tf.split(y, 2, 2).toReversed(), 2), pass.sin));
  };
  const byHead = (y: tf.Tensor): tf.Tensor => tf.transpose(tf.reshape(y, [rows, kvHeads, -1]), [1, 0, 2]);

  const own = [byHead(rotated("k")), byHead(project("v"))];
  const [keys, values] = own.map((y, i) => {
    const fresh = tf.gather(y, pass.rows, 1);
    const all = past ? tf.concat([tf.gather(past[i], pass.slots, 1), fresh], 2) : fresh;
    return tf.reshape(all, [batch, -1, headSize]);
  });
  // The query heads that share a key head become extra rows of one product.
  const queries = tf.reshape(byHead(tf.mul(rotated("q"), headSize ** -0.5)), [batch, -1, headSize]);
  const scores = tf.matMul(queries, keys, false, true);
  const shares = tf.softmax(tf.add(tf.reshape(scores, [kvHeads, ...pass.mask.shape]), pass.mask));
  const mixed = tf.reshape(tf.matMul(tf.reshape(shares, scores.shape), values), [kvHeads, rows, -1]);
  return [linear(net, `${module}.o_proj`, tf.reshape(tf.transpose(mixed, [1, 0, 2]), [rows, -1])), ...own];
}

function feedForward(net: Network, module: string, x: tf.Tensor): tf.Tensor {
  const gate = linear(net, `${module}.gate_proj`, x);
  const gated = tf.mul(tf.mul(gate, tf.sigmoid(gate)), linear(net, `${module}.up_proj`, x));
  return linear(net, `${module}.down_proj`, gated);
}

export function embed(net: Network, layout: Layout): tf.Tensor {
  return tf.gather(weight(net, "model.embed_tokens"), tf.tensor(layout.tokens));
}

/** Runs layers `from` to `to` on the rows of a layout. Gives their states, and their keys and values. */
export function decode(
  net: Network,
  layout: Layout,
  input: tf.Tensor,
  { from = 0, to = net.architecture.layers, cache }: { from?: number; to?: number; cache?: KeyValues } = {},
): { states: tf.Tensor; keyValues: KeyValues } {
  const pass = beginPass(net.architecture, layout);
  const keyValues: KeyValues = [];
  let states = input;
  for (let i = from; i < to; i++) {
    const layer = `model.layers.${i}`;
    const normed = norm(net, `${layer}.input_layernorm`, states);
    const [attended, ...own] = attention(
      net,
      `${layer}.self_attn`,
      normed,
      pass,
      cache?.slice(2 * i, 2 * i + 2),
    );
    keyValues.push(...own);
    states = tf.add(states, attended);
    states = tf.add(
      states,
      feedForward(net, `${layer}.mlp`, norm(net, `${layer}.post_attention_layernorm`, states)),
    );
  }
  return { states, keyValues };
}

/** A place where a token is chosen. */
export interface Choice {
  /** Null allows the whole vocabulary. */
  allowed: number[] | null;
  temperature: number;
}

/**
 * The logits of choices that are all constrained or all free, from the last layer's states.
 * Constrained choices get columns only for the tokens that one of them allows.
 */
export function logits(
  net: Network,
  states: tf.Tensor,
  choices: Choice[],
): { values: tf.Tensor; columnOf: (token: number) => number } {
  const head = weight(net, net.architecture.tiedHead ? "model.embed_tokens" : "lm_head");
  const coldness = Float32Array.from(choices, ({ temperature }) => 1 / (temperature || 1));
  const x = tf.mul(norm(net, "model.norm", states), tf.tensor(coldness, [choices.length, 1]));
  if (!choices[0].allowed) return { values: tf.matMul(x, head, false, true), columnOf: (token) => token };

  const tokens = [...new Set(choices.flatMap(({ allowed }) => allowed ?? []))];
  const columns = new Map(tokens.map((token, column) => [token, column]));
  const columnOf = (token: number): number => columns.get(token) as number;
  const mask = new Float32Array(choices.length * tokens.length).fill(HIDDEN);
  for (const [row, { allowed }] of choices.entries()) {
    for (const token of allowed ?? []) mask[row * tokens.length + columnOf(token)] = 0;
  }
  const raw = tf.matMul(x, tf.gather(head, tf.tensor(Int32Array.from(tokens))), false, true);
  return { values: tf.add(raw, tf.tensor(mask, raw.shape)), columnOf };
}
