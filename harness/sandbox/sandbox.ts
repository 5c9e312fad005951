/**
 * Runs scripts in QuickJS, one at a time, in a thread that can be killed: QuickJS's own limit is not
 * checked inside a long built-in. It rests on WebAssembly's isolation, and hides no timing side channel.
 */
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import { Worker } from "node:worker_threads";
import PQueue from "p-queue";
import { messageOf } from "../../core/errors.ts";
import type { Answer, Limits } from "./worker.ts";

const LIMITS: Limits = { mebibytes: 128, steps: 20_000_000, characters: 8_000_000 };
const SECONDS = 5;

/** TypeScript, or a JavaScript module, as a CommonJS script with the same line numbers. */
export async function compile(source: string): Promise<string> {
  const { transform } = await import("sucrase");
  return transform(source, { transforms: ["typescript", "imports"], disableESTransforms: true }).code;
}

/** A thread has no TypeScript loader, so it is handed its code ready to run, from the source or the build. */
async function spawn(): Promise<Worker> {
  const url = new URL(`worker${extname(import.meta.url)}`, import.meta.url);
  const imports = `globalThis.require = require("node:module").createRequire(${JSON.stringify(url)});`;
  const options = { eval: true, workerData: LIMITS, env: {}, execArgv: [], stdout: true, stderr: true };
  const worker = new Worker(imports + (await compile(await readFile(url, "utf8"))), options);
  await once(worker, "message");
  return worker;
}

const queue = new PQueue({ concurrency: 1 });
let idle: Worker | undefined;

async function answerOf(worker: Worker, script: string): Promise<Answer> {
  const late = new AbortController();
  // An answer that came while this thread was busy is delivered before an immediate runs.
  const timer = setTimeout(() => setImmediate(() => late.abort()), 1000 * SECONDS);
  worker.postMessage(script);
  try {
    return (await once(worker, "message", { signal: late.signal }))[0];
  } catch (error) {
    return { failure: late.signal.aborted ? "it ran too long" : messageOf(error) };
  } finally {
    clearTimeout(timer);
  }
}

/** Gives the text that the script leaves in the global `output`, or why it left none. */
export function runScript(script: string): Promise<Answer> {
  return queue.add(async () => {
    const worker = idle ?? (await spawn());
    idle = undefined;
    const answer = await answerOf(worker, script);
    if ("failure" in answer) await worker.terminate();
    else idle = worker;
    worker.unref();
    return answer;
  });
}
