/** The Critic: drops candidates that are not worth a rollout. */
import type { Candidate } from "./propose.ts";

const MAX_MISSES = 2;
const MAX_EDIT_CHARACTERS = 1_000_000;

/** Why the candidate should not be tried, or null. */
export function objection({ harness, manifest, misses }: Candidate): string | null {
  if (misses >= MAX_MISSES) return `this kind of edit missed ${misses} times since one last shipped`;
  const size = manifest.files.reduce((sum, path) => sum + (harness.files[path]?.length ?? 0), 0);
  return size > MAX_EDIT_CHARACTERS
    ? `the edit has ${size} characters, and the limit is ${MAX_EDIT_CHARACTERS}`
    : null;
}
