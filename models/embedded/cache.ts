/** The KV cache: a fixed pool of slots, owned by the nodes of one token tree. */
import * as tf from "@tensorflow/tfjs";
import { evaluate } from "../onnx/evaluate.ts";
import type { Architecture } from "./architecture.ts";
import { decode, embed, type Network } from "./transformer.ts";
import { descendants, layOut, TokenNode } from "./tree.ts";

const PASS_TOKENS = 768;
const CACHE_BYTES = 600e6;
const MIN_TOKENS = 4096;
const MAX_TOKENS = 32_768;

export class Cache {
  readonly capacity: number;
  readonly root = new TokenNode();
  readonly #keyValues: Float32Array[];
  /** The last layer's output for each slot, from which the next token is chosen. */
  readonly #states: Float32Array;
  readonly #free: number[];

  constructor(
    readonly architecture: Architecture,
    capacity?: number,
  ) {
    const { layers, kvHeads, headSize, hidden } = architecture;
    const fitting = Math.floor(CACHE_BYTES / (4 * (2 * layers * kvHeads * headSize + hidden)));
    this.capacity = capacity ?? Math.min(MAX_TOKENS, Math.max(MIN_TOKENS, fitting));
    this.#keyValues = Array.from(
      { length: 2 * layers },
      () => new Float32Array(kvHeads * this.capacity * headSize),
    );
    this.#states = new Float32Array(this.capacity * hidden);
    this.#free = Array.from({ length: this.capacity }, (_, i) => this.capacity - 1 - i);
  }

  /** Forgets every node that `keep` refuses. It must accept the ancestors of those it accepts. */
  sweep(keep: (node: TokenNode) => boolean): void {
    for (const node of descendants(this.root)) {
      if (keep(node)) continue;
      if (node.slot >= 0) this.#free.push(node.slot);
      node.parent?.children.delete(node.token);
    }
  }

  /**
   * Runs one pass on the first of the uncached nodes that `wanted` accepts, and tells whether that was all of them.
   * It must accept the ancestors of those it accepts, and no more than fit.
   */
  async fill(net: Network, wanted: (node: TokenNode) => boolean): Promise<boolean> {
    const missing = descendants(this.root, wanted).filter((node) => node.slot < 0);
    if (missing.length === 0) return true;
    const nodes = missing.slice(0, Math.ceil(missing.length / Math.ceil(missing.length / PASS_TOKENS)));
    if (this.#free.length < nodes.length) this.sweep(wanted);
    const { layers, kvHeads, headSize, hidden } = this.architecture;
    const layout = layOut(nodes, this.architecture, true);
    const [states, ...keyValues] = await evaluate(() => {
      const cache = this.#keyValues.map((pool) => tf.tensor(pool, [kvHeads, this.capacity, headSize]));
      const decoded = decode(net, layout, embed(net, layout), { to: layers, cache });
      return [decoded.states, ...decoded.keyValues];
    });
    for (const node of nodes) node.slot = this.#free.pop() as number;
    const copy = (from: Float32Array, to: Float32Array, heads: number, size: number): void => {
      for (let head = 0; head < heads; head++) {
        for (let row = 0; row < nodes.length; row++) {
          const source = (head * layout.tokens.length + row) * size;
          const target = (head * this.capacity + nodes[row].slot) * size;
          for (let i = 0; i < size; i++) to[target + i] = from[source + i];
        }
      }
    };
    copy(states, this.#states, 1, hidden);
    for (const [i, pool] of this.#keyValues.entries()) copy(keyValues[i], pool, kvHeads, headSize);
    return nodes.length === missing.length;
  }

  /** One row for each node, and zeros up to `rows`. */
  statesOf(nodes: TokenNode[], rows = nodes.length): Float32Array {
    const { hidden } = this.architecture;
    const states = new Float32Array(rows * hidden);
    for (const [row, { slot }] of nodes.entries())
      states.set(this.#states.subarray(slot * hidden, (slot + 1) * hidden), row * hidden);
    return states;
  }
}
