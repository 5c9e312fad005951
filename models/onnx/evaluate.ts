/** Runs a TensorFlow.js function. On the recorder, all of it, gradients too, runs as one ONNX graph. */
import { availableParallelism, cpus } from "node:os";
import * as tf from "@tensorflow/tfjs";
import ort from "onnxruntime-node";
import { encodeModel, type OnnxGraph } from "./encode.ts";
import { RECORDER, recordedValue, type Step, type Value } from "./recorder.ts";

interface Session {
  runtime: ort.InferenceSession;
  /** What its arena has grown by. */
  bytes: number;
}

/**
 * A session keeps its threads, its compiled graph and its peak memory: fresh memory for each pass would
 * take a third of the time in page faults. So only the most recently used stay open.
 */
const [OPEN_SESSIONS, IDLE_BYTES] = [16, 1e9];
const sessions = new Map<string, Session>();

const SESSION_OPTIONS: ort.InferenceSession.SessionOptions = {
  enableMemPattern: false,
  logSeverityLevel: 3,
  // The default, 0, takes every physical core, even those that this process is not allowed on.
  intraOpNumThreads: availableParallelism() < cpus().length ? availableParallelism() : 0,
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
  const session = sessions.get(key) ?? {
    runtime: await ort.InferenceSession.create(encodeModel(graph), SESSION_OPTIONS),
    bytes: 0,
  };
  sessions.delete(key);
  let idle = [...sessions.values()].reduce((sum, { bytes }) => sum + bytes, 0);
  for (const [oldKey, old] of sessions) {
    if (sessions.size < OPEN_SESSIONS && idle <= IDLE_BYTES) break;
    sessions.delete(oldKey);
    idle -= old.bytes;
    await old.runtime.release();
  }
  const before = process.memoryUsage.rss();
  const results = await session.runtime.run(feeds).finally(() => sessions.set(key, session));
  const outputs = graph.outputs.map(({ name }) => results[name].data as Float32Array);
  const given = outputs.reduce((sum, { byteLength }) => sum + byteLength, 0);
  session.bytes += Math.max(0, process.memoryUsage.rss() - before - given);
  return outputs;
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
