/**
 * tfjs-node must sample the default backend's tokens, and give its log-probs and its gradient.
 *
 *   tsx checks/backends/agree.ts MODEL
 */
import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execaNode } from "execa";
import type { Computed } from "./compute.ts";

const TOLERANCE = 1e-3;
const scratch = await mkdtemp(join(tmpdir(), "coevo-backends-"));

async function computed(backend: string, expected: string): Promise<Computed> {
  const args = [backend, process.argv[2], join(scratch, "tiny")];
  const { ipcOutput } = await execaNode(join(import.meta.dirname, "compute.ts"), args, { stdio: "inherit" });
  const result = ipcOutput[0] as Computed;
  assert.deepEqual([result.campaign.backend, result.backend], [expected, expected]);
  assert.notEqual(result.campaign.modelVersion, "base");
  return result;
}

const largest = (values: number[]): number => values.reduce((most, x) => Math.max(most, Math.abs(x)), 0);

function near(what: string, a: number[], b: number[], scale = 1): void {
  assert.ok(a.length > 0 && a.length === b.length, what);
  const gap = largest(a.map((x, i) => x - b[i])) / scale;
  console.log(`${what}: ${a.length} values, at most ${gap.toExponential(1)} apart`);
  assert.ok(gap < TOLERANCE, what);
}

try {
  const a = await computed("onnx", "onnx");
  const b = await computed("tfjs-node", "tensorflow");
  assert.deepEqual(b.model.tokens, a.model.tokens);
  near("the sampler's log-probs, of the same tokens", a.model.sampled, b.model.sampled);
  near("the trainer's log-probs", a.model.trained, b.model.trained);
  near("the gradient, over its largest value", a.model.gradient, b.model.gradient, largest(a.model.gradient));
  assert.deepEqual(b.campaign.replies, a.campaign.replies);
  near("a small model's log-probs after a cycle of training", a.campaign.logprobs, b.campaign.logprobs);
} finally {
  await rm(scratch, { recursive: true });
}
