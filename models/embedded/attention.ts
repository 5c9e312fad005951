/** Attention over the blocks of a layout. Each block gets a copy of the keys that its rows may see. */
import * as tf from "@tensorflow/tfjs-core";
import { fused } from "../onnx/recorder.ts";
import type { Architecture } from "./architecture.ts";
import type { Layout } from "./layout.ts";
import { withGradient } from "./operations.ts";

/** Keys or values, as [tokens × kvHeads, headSize]: two tensors a layer. */
export type KeyValues = tf.Tensor[];

/** A layout as the tensors that all layers share. */
export interface Blocks {
  /** [blocks, kvHeads, n]: the rows of the cache, and of this pass's keys, that each block copies. */
  cached: tf.Tensor;
  fresh: tf.Tensor;
  /** [blocks, 1, query heads per key head × block size, cached + fresh]. */
  mask: tf.Tensor;
  /** [n, rows × kvHeads]: where the copies of each fresh key lie. Only a gradient needs it. */
  copies: tf.Tensor | null;
}

function byHead(tokens: Int32Array, blocks: number, kvHeads: number): Int32Array {
  const width = tokens.length / blocks;
  const indices = new Int32Array(tokens.length * kvHeads);
  for (let at = 0; at < indices.length; at++) {
    const list = Math.floor(at / width);
    indices[at] = tokens[Math.floor(list / kvHeads) * width + (at % width)] * kvHeads + (list % kvHeads);
  }
  return indices;
}

/** A key with fewer copies than the most is filled up with a block's last column, which no row sees. */
function copiesOf({ blocks, rows, used, tokens }: Layout, kvHeads: number): tf.Tensor {
  const width = rows.length / blocks;
  const places = Array.from(tokens, (): number[] => []);
  for (let block = 0; block < blocks; block++) {
    for (let i = 0; i < used[block]; i++) places[rows[block * width + i]].push(block * kvHeads * width + i);
  }
  const most = places.reduce((count, { length }) => Math.max(count, length), 0);
  const table = new Int32Array(most * tokens.length * kvHeads).fill(width - 1);
  for (const [row, own] of places.entries()) {
    for (const [copy, place] of own.entries()) {
      for (let head = 0; head < kvHeads; head++)
        table[(copy * tokens.length + row) * kvHeads + head] = place + head * width;
    }
  }
  return tf.tensor(table, [most, tokens.length * kvHeads]);
}

export function blocksOf({ kvHeads }: Architecture, layout: Layout): Blocks {
  const { blocks, slots, rows, mask } = layout;
  const [cached, fresh] = [slots, rows].map((tokens) =>
    tf.tensor(byHead(tokens, blocks, kvHeads), [blocks, kvHeads, tokens.length / blocks]),
  );
  const width = (slots.length + rows.length) / blocks;
  return {
    cached,
    fresh,
    mask: tf.tensor(mask, [blocks, 1, mask.length / blocks / width, width]),
    copies: tf.engine().isTapeOn() ? copiesOf(layout, kvHeads) : null,
  };
}

/** Summing a key's copies in a fixed order is faster than a scatter, and gives the same bits each time. */
function spread(own: tf.Tensor, { fresh, copies }: Blocks): tf.Tensor {
  return withGradient(
    [own],
    (save) => {
      save([copies as tf.Tensor]);
      return tf.gather(own, fresh);
    },
    (gradient, [places]) => [tf.sum(tf.gather(tf.reshape(gradient, [fresh.size, -1]), places), 0)],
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
export function attend(queries: tf.Tensor, own: KeyValues, blocks: Blocks, past?: KeyValues): tf.Tensor {
  const [count, kvHeads] = blocks.fresh.shape;
  const headSize = own[0].shape[1] as number;
  const rows = own[0].shape[0] / kvHeads;
  const [keys, values] = own.map((y, i) =>
    past ? tf.concat([tf.gather(past[i], blocks.cached), spread(y, blocks)], 2) : spread(y, blocks),
  );
  const swapped = (y: tf.Tensor, first: number, second: number): tf.Tensor =>
    tf.transpose(tf.reshape(y, [count, first, second, -1]), [0, 2, 1, 3]);
  const stacked = tf.reshape(swapped(queries, rows / count, kvHeads), [count, kvHeads, -1, headSize]);
  return tf.reshape(swapped(mix(stacked, keys, values, blocks.mask), kvHeads, rows / count), [rows, -1]);
}
