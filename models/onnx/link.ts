/** Turns what the recorder noted into a graph and its feeds. */
import type * as tf from "@tensorflow/tfjs-core";
import ort from "onnxruntime-node";
import type { OnnxGraph } from "./encode.ts";
import { recordedValue, type Step, type Value } from "./recorder.ts";

export interface Program {
  graph: OnnxGraph;
  feeds: Record<string, ort.Tensor>;
  /** The feeds that will come again in later runs, by name. */
  lasting: string[];
  /** Equal for programs that differ only in their feeds. */
  key: string;
}

/** Collects what the outputs depend on. Scalars are baked in; all other data is fed without a copy. */
export function link(outputs: tf.Tensor[]): Program {
  const graph: OnnxGraph = { nodes: [], inputs: [], outputs: [], constants: [] };
  const feeds: Program["feeds"] = {};
  const lasting: string[] = [];
  const names = new Map<Value | Step | string, string>();
  const sizes: number[][] = [];
  const key: string[] = [];

  function feed(value: Value, tensor: ort.Tensor): string {
    const name = `x${graph.inputs.length}`;
    graph.inputs.push({ name, dtype: tensor.type as "float32", shape: tensor.dims as number[] });
    feeds[name] = tensor;
    if ("lasting" in value) lasting.push(name);
    names.set(value, name);
    key.push(`${tensor.type}${tensor.dims.length}`);
    return name;
  }

  function emit(step: Step): string {
    const inputs = step.inputs.map(nameOf);
    const name = `n${graph.nodes.length}`;
    const outputs = step.outputs.map((isGiven, i) => (isGiven ? `${name}.${i}` : ""));
    graph.nodes.push({ op: step.op, inputs, outputs, attributes: step.attributes });
    names.set(step, name);
    key.push(`${step.op}(${inputs})${Object.values(step.attributes)}${step.outputs.length}`);
    return name;
  }

  function nameOf(value: Value): string {
    if ("step" in value) return `${names.get(value.step) ?? emit(value.step)}.${value.output}`;
    if ("sizes" in value) return `s${sizes.push(value.sizes) - 1}`;
    const { data, dtype, shape } = value;
    if (shape.length > 0) return names.get(value) ?? feed(value, new ort.Tensor(dtype, data, shape));
    const name = `${dtype}=${data[0]}`;
    if (!names.has(name)) graph.constants.push({ name, dtype, shape, data });
    names.set(name, name);
    return name;
  }

  for (const output of outputs) {
    graph.outputs.push({ name: nameOf(recordedValue(output)), dtype: "float32", shape: output.shape });
  }
  if (sizes.length > 0) {
    // One feed holds all the sizes. Sharing those that happen to be equal would give a new graph at each coincidence.
    const [all, lengths] = [sizes.flat(), sizes.map(({ length }) => length)];
    const data = BigInt64Array.from(lengths, BigInt);
    graph.constants.push({ name: "lengths", dtype: "int64", shape: [sizes.length], data });
    const inputs = [feed({ sizes: all }, new ort.Tensor("int64", all)), "lengths"];
    graph.nodes.unshift({ op: "Split", inputs, outputs: sizes.map((_, i) => `s${i}`), attributes: {} });
    key.push(lengths.join());
  }
  return { graph, feeds, lasting, key: `${key.join(";")}>${graph.outputs.map(({ name }) => name)}` };
}
