/** Attention over the blocks of a layout. Each block gets a copy of the keys that its rows may see. */
import * as tf from "@tensorflow/tfjs-core";
import { fused } from "../onnx/recorder.ts";
import type { Architecture } from "./architecture.ts";
import { type Layout, pastLength } from "./layout.ts";
import { withGradient } from "./operations.ts";

/** Keys or values, as [tokens, kvHeads × headSize]: two tensors a layer. */
export type KeyValues = tf.Tensor[];

/** A layout as the tensors that all layers share. A head of key k is number k × kvHeads + head. */
export interface Blocks {
  /** [blocks, kvHeads, width]: the heads that each block copies. */
  heads: tf.Tensor;
  mask: tf.Tensor;
  /** [n, keys × kvHeads]: where the copies of each head lie. Only a gradient needs it. */
  copies: tf.Tensor | null;
}

/** Visits each head of each key of each block, with its place among all the copies. */
function eachCopy(
  { blocks, keys }: Layout,
  kvHeads: number,
  visit: (head: number, place: number) => void,
): void {
  const width = keys.length / blocks;
  for (let list = 0; list < blocks * kvHeads; list++) {
    const start = Math.floor(list / kvHeads) * width;
    for (let i = 0; keys[start + i] >= 0; i++)
      visit(keys[start + i] * kvHeads + (list % kvHeads), list * width + i);
  }
}

/** A head with fewer copies than the most is filled up with a place of padding, whose gradient is 0. */
function copiesOf(layout: Layout, kvHeads: number): tf.Tensor {
  const counts = new Int32Array((layout.tokens.length + pastLength(layout)) * kvHeads);
  eachCopy(layout, kvHeads, (head) => counts[head]++);
  const most = counts.reduce((a, b) => Math.max(a, b));
  const table = new Int32Array(most * counts.length).fill(layout.keys.length / layout.blocks - 1);
  eachCopy(layout, kvHeads, (head, place) => {
    table[--counts[head] * counts.length + head] = place;
  });
  return tf.tensor(table, [most, counts.length]);
}

export function blocksOf({ kvHeads }: Architecture, layout: Layout): Blocks {
  const { blocks, keys, mask } = layout;
  const width = keys.length / blocks;
  const heads = new Int32Array(keys.length * kvHeads);
  eachCopy(layout, kvHeads, (head, place) => {
    heads[place] = head;
  });
  return {
    heads: tf.tensor(heads, [blocks, kvHeads, width]),
    mask: tf.tensor(mask, [blocks, 1, mask.length / keys.length, width]),
    copies: tf.engine().isTapeOn() ? copiesOf(layout, kvHeads) : null,
  };
}

/** Summing a key's copies in a fixed order is faster than a scatter, and gives the same bits each time. */
function spread(all: tf.Tensor, { heads, copies }: Blocks): tf.Tensor {
  return withGradient(
    [all],
    (save) => {
      save([copies as tf.Tensor]);
      return tf.gather(all, heads);
    },
    (gradient, [places]) => [tf.sum(tf.gather(tf.reshape(gradient, [heads.size, -1]), places), 0)],
  );
}

function mix(queries: tf.Tensor, keys: tf.Tensor, values: tf.Tensor, mask: tf.Tensor): tf.Tensor {
  const scale = (queries.shape[3] as number) ** -0.5;
  const plain = (): tf.Tensor[] => {
    const shares = tf.softmax(tf.add(tf.matMul(tf.mul(queries, scale), keys, false, true), mask));
    return [tf.matMul(shares, values), shares];
  };
  const learns = tf.engine().isTapeOn();
  return withGradient(
    [queries, keys, values],
    (save) => {
      const sharesShape = queries.shape.with(3, keys.shape[2] as number);
      const [mixed, shares] = fused(
        "Attention",
        [queries, keys, values, mask],
        // The operator's fourth output, in this mode, is the softmax.
        { qk_matmul_output_mode: 3 },
        plain,
        learns ? [queries.shape, null, null, sharesShape] : undefined,
      );
      save([queries, keys, values, mixed, shares]);
      return mixed;
    },
    (gradient, [q, k, v, mixed, shares]) => {
      const scaled = tf.mul(gradient, scale);
      const centred = tf.sub(tf.matMul(scaled, v, false, true), tf.sum(tf.mul(scaled, mixed), -1, true));
      const scores = tf.mul(shares, centred);
      return [tf.matMul(scores, k), tf.matMul(scores, q, true), tf.matMul(shares, gradient, true)];
    },
  );
}

/** Gives [rows, heads × headSize]. The query heads that share a key head become extra rows of one product. */
export function attend(queries: tf.Tensor, own: KeyValues, past: KeyValues, blocks: Blocks): tf.Tensor {
  const [count, kvHeads] = blocks.heads.shape;
  const [rows, headSize] = [own[0].shape[0], (own[0].shape[1] as number) / kvHeads];
  const [keys, values] = own.map((y, i) =>
    spread(tf.reshape(tf.concat([y, past[i]]), [-1, headSize]), blocks),
  );
  const swapped = (y: tf.Tensor, first: number, second: number): tf.Tensor =>
    tf.transpose(tf.reshape(y, [count, first, second, -1]), [0, 2, 1, 3]);
  const stacked = tf.reshape(swapped(queries, rows / count, kvHeads), [count, kvHeads, -1, headSize]);
  return tf.reshape(swapped(mix(stacked, keys, values, blocks.mask), kvHeads, rows / count), [rows, -1]);
}
