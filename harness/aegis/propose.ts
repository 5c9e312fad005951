/** The built-in Evolver: turns directions into edited harnesses, each with a manifest. */
import { SYSTEM } from "../components.ts";
import { changedPaths } from "../harness.ts";
import { FAILURES } from "./digest.ts";
import type { Draft, Manifest } from "./manifest.ts";
import type { Direction } from "./plan.ts";
import type { Study } from "./round.ts";

const CITED = 5;

export function propose({ parent, digest, settings }: Study, directions: Direction[]): Draft[] {
  const drafts: Draft[] = [];
  for (const { remedy, cause, failures } of directions) {
    const files = remedy.edit(parent, digest, failures) ?? parent.files;
    const changed = changedPaths(parent.files, files);
    if (changed.length === 0) continue;
    const fixes = new Set(failures.map(({ taskId }) => taskId));
    const solved = new Set(digest.batch.filter(({ success }) => success).map(({ taskId }) => taskId));
    const manifest: Manifest = {
      kind: remedy.signature === SYSTEM ? "prompt" : "processor",
      rootCause: FAILURES[cause],
      evidence: failures
        .slice(0, CITED)
        .map(({ id, turns }) => ({ trajectory: id, turn: Math.max(0, turns.length - 1) })),
      files: changed,
      fixes: [...fixes],
      risks: [...solved].filter((id) => !fixes.has(id)),
      signature: remedy.signature,
      ...(remedy.name !== remedy.signature && { name: remedy.name }),
    };
    if (drafts.push({ files, manifest }) === settings.candidates) break;
  }
  return drafts;
}
