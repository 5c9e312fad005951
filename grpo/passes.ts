/**
 * Takes the packs of a tree through the adapter's layers, in memory that does not grow with the tree.
 * A pack's shared rows go forward first, for their keys and values. The pack itself runs once the packs that
 * attend to it are done, and have sent back their gradient of those keys and values.
 */
import * as tf from "@tensorflow/tfjs-core";
import type { Adapter } from "../models/embedded/adapter.ts";
import type { KeyValues } from "../models/embedded/attention.ts";
import type { EmbeddedModel } from "../models/embedded/embedded.ts";
import { layOut } from "../models/embedded/layout.ts";
import { withGradient } from "../models/embedded/operations.ts";
import { type Scores, score, type Target } from "../models/embedded/scoring.ts";
import { decode, type Network } from "../models/embedded/transformer.ts";
import { evaluate } from "../models/onnx/evaluate.ts";
import { belowAdapter } from "./frozen.ts";
import type { Pack } from "./packing.ts";

/** A pack that is ready to run. Its functions are called inside `evaluate`. */
export interface Pass {
  index: number;
  past(): KeyValues;
  /** `later` is 0, with the gradient that later packs sent back. */
  run(net: Network, past: KeyValues): { scores: Scores; later: tf.Tensor };
  /** Takes the gradient of `past`. */
  sendBack(gradients: Float32Array[]): void;
}

/** A pack that has yet to run. The arrays hold its shared rows. */
interface Open {
  index: number;
  past: Path;
  keyValues: Float32Array[];
  gradients: Float32Array[];
}

/** A path from the root: the packs that it leads through, each with the positions that it holds. */
type Path = { owner: Open; start: number; end: number }[];

const shortened = (path: Path, length: number): Path =>
  path.filter(({ start }) => start < length).map((part) => ({ ...part, end: Math.min(part.end, length) }));

type Decoder = (net: Network, past: KeyValues, only?: number[]) => ReturnType<typeof decode>;

/** A certain choice, which gives a pack without terms the same graph as the others. */
const STAND_IN: Target = { row: 0, token: 0, allowed: [0], temperature: 1 };

export function addTo(sum: Float32Array, part: Float32Array): void {
  for (let i = 0; i < part.length; i++) sum[i] += part[i];
}

export async function* passesOf(
  model: EmbeddedModel,
  adapter: Adapter,
  packs: Pack[],
  network: () => Network,
): AsyncGenerator<Pass> {
  const { architecture, device } = model.base;
  const { firstLayer: from } = adapter;
  const width = architecture.kvHeads * architecture.headSize;
  const arrays = (rows: number): Float32Array[] =>
    Array.from({ length: 2 * (architecture.layers - from) }, () => new Float32Array(rows * width));
  const tensors = (all: Float32Array[]): KeyValues =>
    all.map((data) => tf.tensor(data, [data.length / width, width]));

  function keyValuesOf(path: Path): KeyValues {
    const past = arrays(path.at(-1)?.end ?? 1);
    for (const { owner, start, end } of path) {
      for (const [i, data] of owner.keyValues.entries())
        past[i].set(data.subarray(0, (end - start) * width), start * width);
    }
    return tensors(past);
  }

  async function decoderOf(pack: Pack, rows: number[]): Promise<Decoder> {
    const below = await belowAdapter(model, adapter, pack);
    const layout = layOut(
      rows.map((row) => pack.nodes[row]),
      architecture,
    );
    const padded = layout.tokens.map((_, i) => rows[i] ?? 0);
    return (net, past, only) => {
      const input = tf.gather(tf.tensor(below, [pack.nodes.length, architecture.hidden]), tf.tensor(padded));
      return decode(net, layout, input, { from, past, only });
    };
  }

  async function passOf({ index, past: path, gradients }: Open): Promise<Pass> {
    const { nodes, terms, shared } = packs[index];
    const decoder = await decoderOf(packs[index], [...nodes.keys()]);
    const targets = terms.length > 0 ? terms : [STAND_IN];
    const rowOf = new Map([...new Set(targets.map(({ row }) => row))].map((row, i) => [row, i]));
    return {
      index,
      past: () => keyValuesOf(path),
      run(net, past) {
        const { states, keyValues } = decoder(net, past, [...rowOf.keys()]);
        const sent = arrays(keyValues[0].shape[0]);
        for (const [i, data] of gradients.entries()) {
          for (const [at, row] of shared.entries())
            sent[i].set(data.subarray(at * width, (at + 1) * width), row * width);
        }
        return {
          scores: score(
            net,
            states,
            targets.map((target) => ({ ...target, row: rowOf.get(target.row) as number })),
          ),
          later: withGradient(
            keyValues,
            () => tf.scalar(0),
            () => tensors(sent),
          ),
        };
      },
      sendBack(past) {
        for (const { owner, start, end } of path) {
          for (const [i, sum] of owner.gradients.entries())
            addTo(sum, past[i].subarray(start * width, end * width));
        }
      },
    };
  }

  const open: Open[] = [];
  let path: Path = [];
  for (const [index, pack] of packs.entries()) {
    const end = packs[index + 1]?.nodes[0].position ?? 0;
    const start = end - pack.shared.length;
    const owner: Open = { index, past: path, keyValues: [], gradients: arrays(end - start) };
    open.push(owner);
    path = shortened(path, start);
    if (start < end) {
      const decoder = await decoderOf(pack, pack.shared);
      owner.keyValues = await evaluate(device, () => decoder(network(), keyValuesOf(path)).keyValues);
      path.push({ owner, start, end });
    }
    while (open.length > 0 && open.at(-1) !== path.at(-1)?.owner) yield passOf(open.pop() as Open);
  }
}
