/**
 * The sandbox's thread. Each script gets a new QuickJS runtime, in WebAssembly memory of a fixed size.
 * The runtime is given no function of the host, so text in and text out is all that crosses.
 */
import { parentPort, workerData } from "node:worker_threads";
import { newQuickJSWASMModule, newVariant, type QuickJSWASMModule, RELEASE_SYNC } from "quickjs-emscripten";

export interface Limits {
  mebibytes: number;
  /** QuickJS asks whether to go on once in 10,000 calls and loop rounds. */
  steps: number;
  characters: number;
}

export type Answer = { output: string } | { failure: string };

const limits: Limits = workerData;
const PAGES_PER_MIB = 16;

/** The script leaves its result, as text, in the global `output`. */
function run(quickjs: QuickJSWASMModule, script: string): Answer {
  let steps = 0;
  const runtime = quickjs.newRuntime({
    interruptHandler: () => {
      steps += 10_000;
      return steps > limits.steps;
    },
    maxStackSizeBytes: 2 ** 19,
  });
  const context = runtime.newContext();
  const started = context.evalCode(script, "harness");
  if (!started.error) runtime.executePendingJobs();
  if (steps > limits.steps) return { failure: "it ran too long" };
  if (started.error) return { failure: String(context.dump(started.error)?.message ?? "out of memory") };
  started.value.dispose();
  const output = context
    .getProp(context.global, "output")
    .consume((handle) => (context.typeof(handle) === "string" ? context.getString(handle) : null));
  if (output === null) return { failure: "it never finished" };
  if (output.length > limits.characters)
    return { failure: `its result is over ${limits.characters} characters` };
  context.dispose();
  runtime.dispose();
  return { output };
}

const wasmMemory = new WebAssembly.Memory({
  initial: 16 * PAGES_PER_MIB,
  maximum: limits.mebibytes * PAGES_PER_MIB,
});
void newQuickJSWASMModule(newVariant(RELEASE_SYNC, { wasmMemory })).then((quickjs) => {
  parentPort?.on("message", (script: string) => parentPort?.postMessage(run(quickjs, script)));
  parentPort?.postMessage("ready");
});
