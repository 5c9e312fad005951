/** Runs a TensorFlow.js function. On the recorder, all of it, gradients too, runs as one ONNX graph. */
import * as tf from "@tensorflow/tfjs";
import ort from "onnxruntime-node";
import { encodeModel, type OnnxGraph } from "./encode.ts";
import { RECORDER, recordedValue, type Step, type Value } from "./recorder.ts";

/** Each session holds threads and a compiled graph, so only the most recently used stay open. */
const OPEN_SESSIONS = 12;
const sessions = new Map<string, ort.InferenceSession>();

const SESSION_OPTIONS: ort.InferenceSession.SessionOptions = {
  enableMemPattern: false,
  // An arena would keep each session's peak memory for good.
  enableCpuMemArena: false,
  logSeverityLevel: 3,
  // Each session has its own threads; left spinning, they would take cores from the next one to run.
  extra: { session: { force_spinning_stop: "1" } },
};

interface Program {
  graph: OnnxGraph;
  feeds: Record<string, ort.Tensor>;
  /** Equal for programs that differ only in their feeds. */
  key: string;
}

/** Collects what the outputs depend on. Scalars are baked in; all other data is fed without a copy. */
function link(outputs: tf.Tensor[]): Program {
  const graph: OnnxGraph = { nodes: [], inputs: [], outputs: [], constants: [] };
  const feeds: Program["feeds"] = {};
  const names = new Map<Value | Step | string, string>();
  const key: string[] = [];

  function feed(id: Value | string, tensor: ort.Tensor): string {
    const name = `x${graph.inputs.length}`;
    graph.inputs.push({ name, dtype: tensor.type as "float32", shape: tensor.dims as number[] });
    feeds[name] = tensor;
    names.set(id, name);
    key.push(`${tensor.type}${tensor.dims.length}`);
    return name;
  }

  function emit(step: Step): string {
    const inputs = step.inputs.map(nameOf);
    const name = `n${graph.nodes.length}`;
    const outputs = Array.from({ length: step.outputs }, (_, i) => `${name}.${i}`);
    graph.nodes.push({ op: step.op, inputs, outputs, attributes: step.attributes });
    names.set(step, name);
    key.push(`${step.op}(${inputs})${Object.values(step.attributes)}`);
    return name;
  }

  function nameOf(value: Value): string {
    if ("step" in value) return `${names.get(value.step) ?? emit(value.step)}.${value.output}`;
    if ("sizes" in value) {
      const id = value.sizes.join();
      return names.get(id) ?? feed(id, new ort.Tensor("int64", value.sizes));
    }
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
  return { graph, feeds, key: `${key.join(";")}>${graph.outputs.map(({ name }) => name)}` };
}

async function run({ graph, feeds, key }: Program): Promise<Float32Array[]> {
  const session =
    sessions.get(key) ?? (await ort.InferenceSession.create(encodeModel(graph), SESSION_OPTIONS));
  sessions.delete(key);
  sessions.set(key, session);
  const results = await session.run(feeds);
  for (const [oldKey, old] of [...sessions].slice(0, -OPEN_SESSIONS)) {
    sessions.delete(oldKey);
    await old.release();
  }
  return graph.outputs.map(({ name }) => results[name].data as Float32Array);
}

/** The values of the float tensors that `compute` returns, on whichever backend is active. */
export async function evaluate(compute: () => tf.Tensor[]): Promise<Float32Array[]> {
  const outputs = tf.tidy(compute);
  try {
    if (tf.getBackend() === RECORDER) return await run(link(outputs));
    return await Promise.all(outputs.map((output) => output.data<"float32">()));
  } finally {
    tf.dispose(outputs);
  }
}
