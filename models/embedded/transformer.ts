/** The Llama-style decoder with LoRA, in TensorFlow.js. Sampling and training both run this code. */
import * as tf from "@tensorflow/tfjs-core";
import { evaluate } from "../onnx/evaluate.ts";
import { lasting } from "../onnx/recorder.ts";
import type { Architecture } from "./architecture.ts";
import { attend, type Blocks, blocksOf, type KeyValues } from "./attention.ts";
import { HIDDEN, type Layout } from "./layout.ts";
import { type Angles, anglesOf, gated, normalise, rotate } from "./operations.ts";
import type { Device } from "./settings.ts";

/** Tensors by their Hugging Face or PEFT names. */
export type Tensors = Map<string, tf.Tensor>;

export interface Network {
  architecture: Architecture;
  device: Device;
  weights: Tensors;
  /** Absent for the base model. */
  lora?: { scale: number; weights: Tensors };
}

export function loraName(module: string, factor: "A" | "B"): string {
  return `base_model.model.${module}.lora_${factor}.weight`;
}

function weight({ weights }: Network, name: string): tf.Tensor {
  return weights.get(`${name}.weight`) as tf.Tensor;
}

function factorsOf(lora: Network["lora"], module: string): (tf.Tensor | undefined)[] {
  return (["A", "B"] as const).map((factor) => lora?.weights.get(loraName(module, factor)));
}

function linear(net: Network, module: string, x: tf.Tensor): tf.Tensor {
  let y = tf.matMul(x, weight(net, module), false, true);
  const bias = net.weights.get(`${module}.bias`);
  if (bias) y = tf.add(y, bias);
  const [a, b] = factorsOf(net.lora, module);
  if (!net.lora || !a || !b) return y;
  return tf.add(y, tf.matMul(tf.mul(tf.matMul(x, a, false, true), net.lora.scale), b, false, true));
}

/** A larger copy would cost more memory than the adapter's own products cost time. */
const MAX_MERGED = 1e8;

/** The same network, with its adapter added into a copy of the weights where that pays. */
export async function merged(net: Network): Promise<Network> {
  const adapted = [...net.weights].flatMap(([name, base]) => {
    const [a, b] = factorsOf(net.lora, name.replace(/\.weight$/, ""));
    return a && b ? [{ name, base, a, b }] : [];
  });
  if (!net.lora || adapted.reduce((sum, { base }) => sum + base.size, 0) > MAX_MERGED) return net;
  const [weights, { scale }] = [new Map(net.weights), net.lora];
  for (const { name, base, a, b } of adapted) {
    const [sum] = await evaluate(net.device, () => [tf.add(base, tf.matMul(tf.mul(b, scale), a))]);
    weights.set(name, lasting(sum, base.shape));
  }
  return { ...net, weights, lora: undefined };
}

function norm(net: Network, module: string, x: tf.Tensor): tf.Tensor {
  return normalise(x, weight(net, module), net.architecture.normEpsilon);
}

/** The mixed values, before the output projection, and the rows' own keys and values. */
function attention(
  net: Network,
  module: string,
  x: tf.Tensor,
  { angles, blocks }: { angles: Angles; blocks: Blocks },
  past: KeyValues,
): tf.Tensor[] {
  const rotated = (name: string): tf.Tensor => {
    let y = linear(net, `${module}.${name}_proj`, x);
    if (weight(net, `${module}.${name}_norm`))
      y = norm(net, `${module}.${name}_norm`, tf.reshape(y, [-1, net.architecture.headSize]));
    return rotate(tf.reshape(y, [1, x.shape[0], -1]), angles);
  };
  const own = [tf.reshape(rotated("k"), [x.shape[0], -1]), linear(net, `${module}.v_proj`, x)];
  return [attend(rotated("q"), own, past, blocks), ...own];
}

function feedForward(net: Network, module: string, x: tf.Tensor): tf.Tensor {
  const [gate, up] = ["gate", "up"].map((name) => linear(net, `${module}.${name}_proj`, x));
  return linear(net, `${module}.down_proj`, gated(gate, up));
}

export function embed(net: Network, layout: Layout): tf.Tensor {
  return tf.gather(weight(net, "model.embed_tokens"), tf.tensor(layout.tokens));
}

interface Span {
  from?: number;
  to?: number;
  /** Those of the layout's past, from the first of these layers on. */
  past: KeyValues;
  /** The rows whose states are wanted. For the others, the last layer gives only keys and values. */
  only?: number[];
}

/** Runs layers `from` to `to` on the rows of a layout. Gives their states, and their keys and values. */
export function decode(
  net: Network,
  layout: Layout,
  input: tf.Tensor,
  { from = 0, to = net.architecture.layers, past, only }: Span,
): { states: tf.Tensor; keyValues: KeyValues } {
  const pass = {
    angles: anglesOf(net.architecture, layout.positions),
    blocks: blocksOf(net.architecture, layout),
  };
  const wanted = (x: tf.Tensor): tf.Tensor => (only ? tf.gather(x, tf.tensor(Int32Array.from(only))) : x);
  const keyValues: KeyValues = [];
  let states = from < to ? input : wanted(input);
  for (let i = from; i < to; i++) {
    const layer = `model.layers.${i}`;
    const normed = norm(net, `${layer}.input_layernorm`, states);
    let [mixed, ...own] = attention(net, `${layer}.self_attn`, normed, pass, past.slice(keyValues.length));
    keyValues.push(...own);
    if (i === to - 1) [states, mixed] = [states, mixed].map(wanted);
    states = tf.add(states, linear(net, `${layer}.self_attn.o_proj`, mixed));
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
  head = weight(net, net.architecture.tiedHead ? "model.embed_tokens" : "lm_head"),
): { values: tf.Tensor; columnOf: (token: number) => number } {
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
