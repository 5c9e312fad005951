/**
 * A TensorFlow.js backend that computes nothing: each kernel notes the ONNX node that would.
 * Sizes never enter a node. They are inputs, so the same function gives the same graph at any size.
 */
import * as tf from "@tensorflow/tfjs-core";
import type { Device } from "../embedded/settings.ts";
import { type Attributes, type Dtype, ELEMENT_TYPE } from "./encode.ts";

export const RECORDER = "onnx";

export interface Step {
  op: string;
  inputs: Value[];
  attributes: Attributes;
  /** False for an optional output that is left out. */
  outputs: boolean[];
}

/** Data that the host holds, or one output of a step. */
export type Value =
  | { data: Float32Array | Int32Array | Uint8Array; dtype: Dtype; shape: number[]; lasting?: true }
  | { sizes: number[] }
  | { step: Step; output: number };

interface Handle {
  value: Value;
}

export function recordedValue(tensor: tf.TensorInfo): Value {
  return (tensor.dataId as Handle).value;
}

/** A tensor whose data never changes and serves many runs, so that a GPU keeps its copy. */
export function lasting(data: Float32Array, shape: number[]): tf.Tensor {
  const made = tf.tensor(data, shape);
  if (tf.getBackend() === RECORDER) Object.assign(recordedValue(made), { lasting: true });
  return made;
}

/** What the function that is being recorded will run on, and the most rows that it has multiplied. */
let recording: { device: Device; rows: number } = { device: "cpu", rows: 0 };

export function record(device: Device, compute: () => tf.Tensor[]): tf.Tensor[] {
  recording = { device, rows: 0 };
  return tf.tidy(compute);
}

/** Handles are plain objects, so the garbage collector does the reference counting. */
class Recorder extends tf.KernelBackend {
  override write(data: tf.backend_util.BackendValues, shape: number[], dtype: tf.DataType): Handle {
    return { value: { data: data as Float32Array, dtype: dtype as Dtype, shape } };
  }
  override numDataIds(): number {
    return 0;
  }
  override incRef(): void {}
  override disposeData(): boolean {
    return true;
  }
  override floatPrecision(): 32 {
    return 32;
  }
  override dispose(): void {}
}

function node(op: string, inputs: Value[], attributes: Attributes = {}): Value {
  return { step: { op, inputs, attributes, outputs: [true] }, output: 0 };
}

function tensor(value: Value, shape: number[], dtype: tf.DataType): tf.TensorInfo {
  return { dataId: { value } satisfies Handle, shape, dtype };
}

type Present<T> = { [K in keyof T]-?: NonNullable<T[K]> };

function kernel<Inputs, Attrs = never>(
  kernelName: string,
  record: (inputs: Present<Inputs>, attrs: Attrs) => tf.TensorInfo | tf.TensorInfo[],
): void {
  tf.registerKernel({
    kernelName,
    backendName: RECORDER,
    kernelFunc: ({ inputs, attrs }) => record(inputs as never, attrs as Attrs),
  });
}

const { backend_util: shapes, util } = tf;
const v = recordedValue;

// The highest priority makes it the default backend.
tf.registerBackend(RECORDER, () => new Recorder(), 3);

/**
 * One ONNX operator in place of the ops of `plain`, which other backends run. It has no gradient.
 * `shapes` are those of the operator's outputs, with null for any that is left out.
 */
export function fused(
  op: string,
  inputs: tf.Tensor[],
  attributes: Attributes,
  plain: () => tf.Tensor[],
  shapes: (number[] | null)[] = [inputs[0].shape],
): tf.Tensor[] {
  // The WebGPU provider has no Attention, and would hand it to the CPU.
  if (tf.getBackend() !== RECORDER || (recording.device === "gpu" && op === "Attention")) return plain();
  const step = { op, inputs: inputs.map(v), attributes, outputs: shapes.map(Boolean) };
  return shapes.flatMap((shape, output) =>
    shape ? tf.engine().makeTensorFromTensorInfo(tensor({ step, output }, shape, "float32")) : [],
  );
}

for (const op of ["Neg", "Exp", "Log", "Sigmoid"]) {
  kernel<tf.UnaryInputs>(op, ({ x }) => tensor(node(op, [v(x)]), x.shape, x.dtype));
}

const ARITHMETIC = {
  Add: "Add",
  Sub: "Sub",
  Multiply: "Mul",
  RealDiv: "Div",
  Pow: "Pow",
  Minimum: "Min",
  Maximum: "Max",
};
const COMPARISONS = {
  Less: "Less",
  LessEqual: "LessOrEqual",
  Greater: "Greater",
  GreaterEqual: "GreaterOrEqual",
};
for (const [name, op] of Object.entries({ ...ARITHMETIC, ...COMPARISONS })) {
  kernel<tf.BinaryInputs>(name, ({ a, b }) => {
    const shape = shapes.assertAndGetBroadcastShape(a.shape, b.shape);
    return tensor(node(op, [v(a), v(b)]), shape, name in COMPARISONS ? "bool" : a.dtype);
  });
}

for (const name of ["Sum", "Mean", "Max"]) {
  kernel<tf.SumInputs, tf.SumAttrs & tf.MaxAttrs>(name, ({ x }, { axis, reductionIndices, keepDims }) => {
    const axes = util.parseAxisParam(axis ?? reductionIndices, x.shape);
    const [kept] = shapes.computeOutAndReduceShapes(x.shape, axes);
    const reduced = node(`Reduce${name}`, [v(x), { sizes: axes }], { keepdims: Number(keepDims) });
    return tensor(reduced, keepDims ? shapes.expandShapeToKeepDim(kept, axes) : kept, x.dtype);
  });
}

kernel<tf.IdentityInputs>(tf.Identity, ({ x }) => tensor(v(x), x.shape, x.dtype));

kernel<tf.RsqrtInputs>(tf.Rsqrt, ({ x }) =>
  tensor(node("Reciprocal", [node("Sqrt", [v(x)])]), x.shape, x.dtype),
);

kernel<tf.CastInputs, tf.CastAttrs>(tf.Cast, ({ x }, { dtype }) =>
  tensor(
    dtype === x.dtype ? v(x) : node("Cast", [v(x)], { to: ELEMENT_TYPE[dtype as Dtype] }),
    x.shape,
    dtype,
  ),
);

kernel<tf.ReshapeInputs, tf.ReshapeAttrs>(tf.Reshape, ({ x }, { shape }) => {
  const sizes = util.inferFromImplicitShape(shape, util.sizeFromShape(x.shape));
  return tensor(node("Reshape", [v(x), { sizes }]), sizes, x.dtype);
});

kernel<tf.TransposeInputs, tf.TransposeAttrs>(tf.Transpose, ({ x }, { perm }) => {
  const shape = perm.map((axis) => x.shape[axis]);
  return tensor(node("Transpose", [v(x)], { perm }), shape, x.dtype);
});

kernel<tf.SoftmaxInputs, tf.SoftmaxAttrs>(tf.Softmax, ({ logits }, { dim }) =>
  tensor(node("Softmax", [v(logits)], { axis: dim }), logits.shape, logits.dtype),
);

/** The runtime copies a product's right side before it multiplies. With this few rows, the weights go on the left. */
const FEW_ROWS = 112;

kernel<tf.BatchMatMulInputs, tf.BatchMatMulAttrs>(tf.BatchMatMul, ({ a, b }, { transposeA, transposeB }) => {
  const rank = a.shape.length;
  const rows = a.shape[rank - (transposeA ? 1 : 2)];
  const columns = b.shape[rank - (transposeB ? 2 : 1)];
  // One choice for the whole graph: each mixture would be a session, with an arena of its own.
  if (rank === 2)
    recording.rows = Math.max(recording.rows, tf.engine().isTapeOn() ? Number.POSITIVE_INFINITY : rows);
  if (rank === 2 && transposeB && !transposeA && recording.rows <= FEW_ROWS) {
    const turned = node("Gemm", [v(b), v(a)], { transB: 1 });
    return tensor(node("Transpose", [turned], { perm: [1, 0] }), [rows, columns], a.dtype);
  }
  const perm = [...a.shape.keys()].toSpliced(-2, 2, rank - 1, rank - 2);
  const side = (x: tf.TensorInfo, turned: boolean): Value =>
    turned ? node("Transpose", [v(x)], { perm }) : v(x);
  const product =
    rank === 2
      ? node("Gemm", [v(a), v(b)], { transA: Number(transposeA), transB: Number(transposeB) })
      : node("MatMul", [side(a, transposeA), side(b, transposeB)]);
  return tensor(product, [...a.shape.slice(0, -2), rows, columns], a.dtype);
});

kernel<tf.ConcatInputs, tf.ConcatAttrs>(tf.Concat, (parts, { axis }) => {
  const [along] = util.parseAxisParam(axis, parts[0].shape);
  const shape = shapes.computeOutShape(
    parts.map((part) => part.shape),
    along,
  );
  return tensor(node("Concat", parts.map(v), { axis: along }), shape, parts[0].dtype);
});

kernel<tf.SplitVInputs, tf.SplitVAttrs>(tf.SplitV, ({ x }, { numOrSizeSplits, axis }) => {
  const [along] = util.parseAxisParam(axis, x.shape);
  const sizes = shapes.prepareSplitSize(x, numOrSizeSplits, along);
  const step = {
    op: "Split",
    inputs: [v(x), { sizes }],
    attributes: { axis: along },
    outputs: sizes.map(() => true),
  };
  return sizes.map((size, output) => tensor({ step, output }, x.shape.with(along, size), x.dtype));
});

// A table is a feed of its own, so the graph is the same whether or not other ops read the same table.
kernel<tf.GatherV2Inputs, tf.GatherV2Attrs>(tf.GatherV2, ({ x, indices }, { axis }) =>
  tensor(
    node("Gather", [{ ...v(x) }, v(indices)], { axis }),
    x.shape.toSpliced(axis, 1, ...indices.shape),
    x.dtype,
  ),
);

kernel<tf.UnsortedSegmentSumInputs, tf.UnsortedSegmentSumAttrs>(
  tf.UnsortedSegmentSum,
  ({ x, segmentIds }, { numSegments }) => {
    const shape = x.shape.with(0, numSegments);
    const zeros = node("Expand", [
      { data: Float32Array.of(0), dtype: "float32", shape: [] },
      { sizes: shape },
    ]);
    const column = node("Reshape", [
      v(segmentIds),
      { sizes: x.shape.map((size, axis) => (axis ? 1 : size)) },
    ]);
    const rows = node("Expand", [column, { sizes: x.shape }]);
    // Not ScatterND: its threads add to the same row in any order, so a gradient would differ from run to run.
    return tensor(
      node("ScatterElements", [zeros, rows, v(x)], { axis: 0, reduction: "add" }),
      shape,
      x.dtype,
    );
  },
);
