/** Writes a graph as an ONNX ModelProto. Field numbers are those of onnx.proto3. */
import protobuf from "protobufjs/minimal.js";

export type Dtype = "float32" | "int32" | "bool" | "int64";
export type Attributes = Record<string, number | number[] | string | Float32Array>;

interface OnnxValue {
  name: string;
  dtype: Dtype;
  shape: number[];
}

interface OnnxNode {
  op: string;
  inputs: string[];
  outputs: string[];
  /** Numbers are integers; a float is a Float32Array of one. */
  attributes: Attributes;
}

export interface OnnxGraph {
  nodes: OnnxNode[];
  inputs: OnnxValue[];
  outputs: OnnxValue[];
  constants: (OnnxValue & { data: ArrayBufferView })[];
}

export const ELEMENT_TYPE: Record<Dtype, number> = { float32: 1, int32: 6, int64: 7, bool: 9 };
const IR_VERSION = 11;
const OPSET = 23;

type Writer = protobuf.Writer;
const int = (w: Writer, field: number, value: number): Writer => w.uint32(field << 3).int64(value);
const text = (w: Writer, field: number, value: string): Writer => w.uint32((field << 3) | 2).string(value);

function nested(w: Writer, field: number, body: () => void): void {
  w.uint32((field << 3) | 2).fork();
  body();
  w.ldelim();
}

function writeNode(w: Writer, node: OnnxNode): void {
  for (const name of node.inputs) text(w, 1, name);
  for (const name of node.outputs) text(w, 2, name);
  text(w, 4, node.op);
  for (const [name, value] of Object.entries(node.attributes)) {
    nested(w, 5, () => {
      text(w, 1, name);
      if (typeof value === "string") int(text(w, 4, value), 20, 3);
      else if (value instanceof Float32Array) int(w.uint32((2 << 3) | 5).float(value[0]), 20, 1);
      else if (Array.isArray(value))
        int(
          value.reduce((_, item) => int(w, 8, item), w),
          20,
          7,
        );
      else int(int(w, 3, value), 20, 2);
    });
  }
}

function writeValue(w: Writer, value: OnnxValue): void {
  text(w, 1, value.name);
  nested(w, 2, () =>
    nested(w, 1, () => {
      int(w, 1, ELEMENT_TYPE[value.dtype]);
      // Only the rank is declared, so that one session serves every size. A list of sizes has its length.
      nested(w, 2, () => {
        for (const size of value.shape) nested(w, 1, () => value.dtype === "int64" && int(w, 1, size));
      });
    }),
  );
}

export function encodeModel(graph: OnnxGraph): Uint8Array {
  const w = protobuf.Writer.create();
  int(w, 1, IR_VERSION);
  nested(w, 8, () => int(w, 2, OPSET));
  // The runtime fuses nodes into operators of its own domain.
  nested(w, 8, () => int(text(w, 1, "com.microsoft"), 2, 1));
  nested(w, 7, () => {
    text(w, 2, "recorded");
    for (const node of graph.nodes) nested(w, 1, () => writeNode(w, node));
    for (const { name, dtype, shape, data } of graph.constants) {
      nested(w, 5, () => {
        for (const size of shape) int(w, 1, size);
        text(int(w, 2, ELEMENT_TYPE[dtype]), 8, name);
        w.uint32((9 << 3) | 2).bytes(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
      });
    }
    for (const value of graph.inputs) nested(w, 11, () => writeValue(w, value));
    for (const value of graph.outputs) nested(w, 12, () => writeValue(w, value));
  });
  return w.finish();
}
