/** The built-in Evolver: turns directions into edited harnesses, each with a manifest. */
import { SYSTEM } from "../components.ts";
import { changedPaths, type Harness } from "../harness.ts";
import { type Digest, FAILURES } from "./digest.ts";
import type { Draft, Manifest } from "./manifest.ts";
import type { Direction } from "./plan.ts";

const CITED = 5;

export function propose(parent: Harness, directions: Direction[], digest: Digest): Draft[] {
  return directions.flatMap(({ remedy, cause, failures }) => {
    const harness = remedy.edit(parent, digest, failures);
    if (!harness || harness.version === parent.version) return [];
    const fixes = new Set(failures.map(({ taskId }) => taskId));
    const solved = new Set(digest.batch.filter(({ success }) => success).map(({ taskId }) => taskId));
    const manifest: Manifest = {
      kind: remedy.signature === SYSTEM ? "prompt" : "processor",
      rootCause: FAILURES[cause],
      evidence: failures
        .slice(0, CITED)
        .map(({ id, turns }) => ({ trajectory: id, turn: Math.max(0, turns.length - 1) })),
      files: changedPaths(parent.files, harness.files),
      fixes: [...fixes],
      risks: [...solved].filter((id) => !fixes.has(id)),
      signature: remedy.signature,
      ...(remedy.name !== remedy.signature && { name: remedy.name }),
    };
    return { files: harness.files, manifest };
  });
}
