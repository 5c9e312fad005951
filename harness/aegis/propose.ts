/** The Evolver: turns directions into edited harnesses, each with a manifest. */
import { type Harness, withProcessor } from "../harness.ts";
import { type Digest, FAILURES } from "./digest.ts";
import type { Direction } from "./plan.ts";

export interface Manifest {
  kind: "processor";
  rootCause: string;
  /** Ids of trajectories that show the failure. */
  evidence: string[];
  files: string[];
  /** Train tasks that it should fix, and those that pass now and could break. */
  fixes: string[];
  risks: string[];
  /** The processor that must show among an episode's effects if the edit fired. */
  signature: string;
}

export interface Candidate {
  harness: Harness;
  manifest: Manifest;
  misses: number;
}

const CITED = 5;

export function propose(parent: Harness, directions: Direction[], digest: Digest): Candidate[] {
  return directions.flatMap(({ remedy, cause, failures, misses }) => {
    const settings = remedy.fill(digest, failures);
    if (settings === null) return [];
    const harness = withProcessor(parent, remedy.processor, settings);
    if (harness.version === parent.version) return [];
    const fixes = new Set(failures.map(({ taskId }) => taskId));
    const solved = new Set(digest.batch.filter(({ success }) => success).map(({ taskId }) => taskId));
    const manifest: Manifest = {
      kind: "processor",
      rootCause: FAILURES[cause],
      evidence: failures.slice(0, CITED).map(({ id }) => id),
      files: Object.keys({ ...parent.files, ...harness.files }).filter(
        (path) => parent.files[path] !== harness.files[path],
      ),
      fixes: [...fixes],
      risks: [...solved].filter((id) => !fixes.has(id)),
      signature: remedy.processor.name,
    };
    return { harness, manifest, misses };
  });
}
