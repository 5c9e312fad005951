/** Runs programs in ONNX Runtime, and keeps their sessions for the next run. */
import { availableParallelism, cpus } from "node:os";
import ort from "onnxruntime-node";
import type { Device } from "../embedded/settings.ts";
import { encodeModel } from "./encode.ts";
import { uploaded } from "./gpu.ts";
import type { Program } from "./link.ts";

interface Session {
  runtime: ort.InferenceSession;
  /** What its arena has grown by. */
  bytes: number;
}

/**
 * A session keeps its threads, its compiled graph and its peak memory: fresh memory for each pass would
 * take a third of the time in page faults. So only the most recently used stay open.
 */
const [OPEN_SESSIONS, IDLE_BYTES] = [16, 1.5e9];
/** An update goes round this many others, which stay open whatever they hold. */
const IN_ROTATION = 4;
const sessions = new Map<string, Session>();

const SESSION_OPTIONS: ort.InferenceSession.SessionOptions = {
  enableMemPattern: false,
  logSeverityLevel: 3,
  // The default, 0, takes every physical core, even those that this process is not allowed on.
  intraOpNumThreads: availableParallelism() < cpus().length ? availableParallelism() : 0,
  // Each session has its own threads; left spinning, they would take cores from the next one to run.
  extra: { session: { force_spinning_stop: "1" } },
};

export async function run(program: Program, device: Device): Promise<Float32Array[]> {
  const { graph, feeds, lasting } = program;
  const key = device + program.key;
  if (device === "gpu") for (const name of lasting) feeds[name] = await uploaded(feeds[name]);
  const session = sessions.get(key) ?? {
    runtime: await ort.InferenceSession.create(encodeModel(graph), {
      ...SESSION_OPTIONS,
      executionProviders: [device === "gpu" ? "webgpu" : "cpu"],
    }),
    bytes: 0,
  };
  sessions.delete(key);
  let idle = [...sessions.values()].reduce((sum, { bytes }) => sum + bytes, 0);
  for (const [oldKey, old] of sessions) {
    if (sessions.size <= IN_ROTATION || (sessions.size < OPEN_SESSIONS && idle <= IDLE_BYTES)) break;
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
