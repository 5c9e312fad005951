/** The KV cache: a fixed pool of slots, owned by the nodes of one token tree. */
import * as tf from "@tensorflow/tfjs";
import { evaluate } from "../onnx/evaluate.ts";
import type { Architecture } from "./architecture.ts";
import { decode, embed, type Network } from "./transformer.ts";
import { descendants, layOut, TokenNode } from "./tree.ts";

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

  get free(): number {
    return this.#free.length;
  }

  /** Forgets every node that `keep` refuses. It must accept the ancestors of those it accepts. */
  sweep(keep: (node: TokenNode) => boolean): void {
    for (const node of descendants(this.root)) {
      if (keep(node)) continue;
      if (node.slot >= 0) this.#free.push(node.slot);
      node.parent?.children.delete(node.token);
    }
  }

  /** Runs the model on `nodes`, which are as `layOut` wants them, and keeps the result. */
  async fill(net: Network, nodes: TokenNode[]): Promise<void> {
    const { kvHeads, headSize, hidden } = this.architecture;
    const layout = layOut(nodes, this.architecture, true);
    const [states, ...keyValues] = await evaluate(() => {
      const cache = this.#keyValues.map((pool) => tf.tensor(pool, [kvHeads, this.capacity, headSize]));
      const decoded = decode(net, layout, embed(net, layout), { cache });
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
  }

  statesOf(nodes: TokenNode[]): tf.Tensor {
    const states = tf.tensor(this.#states, [this.capacity, this.architecture.hidden]);
    return tf.gather(states, tf.tensor(Int32Array.from(nodes, ({ slot }) => slot)));
  }
}
