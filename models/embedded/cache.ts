/** The KV cache: a fixed pool of slots, owned by the nodes of a token tree. */
import * as tf from "@tensorflow/tfjs-core";
import { evaluate } from "../onnx/evaluate.ts";
import type { Architecture } from "./architecture.ts";
import { layOut, pastLength } from "./layout.ts";
import { decode, embed, type Network } from "./transformer.ts";
import { descendants, TokenNode } from "./tree.ts";

const PASS_TOKENS = 768;
const CACHE_BYTES = 600e6;
const MIN_TOKENS = 4096;
const MAX_TOKENS = 32_768;

/** Copies row i to slot `slots[i]`, and rows with adjacent slots at once. */
function copyRows(from: Float32Array, to: Float32Array, slots: number[], width: number): void {
  for (let start = 0, end = 1; start < slots.length; end++) {
    if (slots[end] === slots[end - 1] + 1) continue;
    to.set(from.subarray(start * width, end * width), slots[start] * width);
    start = end;
  }
}

export class Cache {
  readonly capacity: number;
  root = new TokenNode();
  /** The tree of the weights that ran before: a gate goes back and forth between two models. */
  #aside = new TokenNode();
  readonly #keyValues: Float32Array[];
  /** The last layer's output for each slot, from which the next token is chosen. */
  readonly #states: Float32Array;
  readonly #stated: Uint8Array;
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
    this.#stated = new Uint8Array(this.capacity);
    this.#free = Array.from({ length: this.capacity }, (_, i) => this.capacity - 1 - i);
  }

  /** Sets the tree aside, and goes on with the one that was aside, or with an empty one. */
  swap(isBack: boolean): void {
    if (!isBack) this.#sweep(this.#aside, () => false);
    [this.root, this.#aside] = [this.#aside, this.root];
  }

  /** Forgets every node that `keep` refuses. It must accept the ancestors of those it accepts. */
  #sweep(root: TokenNode, keep: (node: TokenNode) => boolean): void {
    for (const node of descendants(root)) {
      if (keep(node)) continue;
      if (node.slot >= 0) this.#free.push(node.slot);
      node.parent?.children.delete(node.token);
    }
    this.#free.sort((a, b) => b - a);
  }

  hasState(node: TokenNode): boolean {
    return node.slot >= 0 && this.#stated[node.slot] === 1;
  }

  /**
   * Runs one pass on the first of the uncached nodes that `wanted` accepts, and tells whether that was all of them.
   * It must accept the ancestors of those it accepts, and no more than fit. Only `ends` get a state.
   */
  async fill(net: Network, wanted: (node: TokenNode) => boolean, ends: Set<TokenNode>): Promise<boolean> {
    for (const node of ends) {
      if (node.slot < 0 || this.hasState(node)) continue;
      this.#free.push(node.slot);
      node.slot = -1;
    }
    const missing = descendants(this.root, wanted).filter((node) => node.slot < 0);
    if (missing.length === 0) return true;
    const nodes = missing.slice(0, Math.ceil(missing.length / Math.ceil(missing.length / PASS_TOKENS)));
    // What is aside goes first, so it never changes what this tree keeps, nor with that its rounding.
    if (this.#free.length < nodes.length) this.#sweep(this.#aside, () => false);
    if (this.#free.length < nodes.length) this.#sweep(this.root, wanted);
    const { layers, kvHeads, headSize, hidden } = this.architecture;
    const layout = layOut(nodes, this.architecture);
    const width = kvHeads * headSize;
    const pastSlots = Int32Array.from({ length: pastLength(layout) }, (_, i) => layout.past[i]?.slot ?? 0);
    // The last row is there so that the list is never empty.
    const only = [...nodes.keys()].filter((row) => ends.has(nodes[row]) || row === nodes.length - 1);
    const [states, ...keyValues] = await evaluate(net.device, () => {
      // A GPU or an eager backend copies what it is given, so the unused end of the pool stays out.
      const used = pastSlots.reduce((a, b) => Math.max(a, b)) + 1;
      const indices = tf.tensor(pastSlots);
      const past = this.#keyValues.map((pool) =>
        tf.gather(tf.tensor(pool.subarray(0, used * width), [used, width]), indices),
      );
      const decoded = decode(net, layout, embed(net, layout), { to: layers, past, only });
      return [decoded.states, ...decoded.keyValues];
    });
    const slots = nodes.map((node) => {
      node.slot = this.#free.pop() as number;
      this.#stated[node.slot] = 0;
      return node.slot;
    });
    for (const row of only) this.#stated[slots[row]] = 1;
    copyRows(
      states,
      this.#states,
      only.map((row) => slots[row]),
      hidden,
    );
    for (const [i, pool] of this.#keyValues.entries()) copyRows(keyValues[i], pool, slots, width);
    return nodes.length === missing.length;
  }

  /** One row for each node. */
  statesOf(nodes: TokenNode[]): Float32Array {
    const { hidden } = this.architecture;
    const states = new Float32Array(nodes.length * hidden);
    for (const [row, { slot }] of nodes.entries())
      states.set(this.#states.subarray(slot * hidden, (slot + 1) * hidden), row * hidden);
    return states;
  }
}
