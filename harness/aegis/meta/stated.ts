/**
 * A manifest as a meta-agent writes it. What `meta` adds to a schema guides constrained decoding and is
 * not checked here: the checks that all edits share give the better reasons.
 */
import { z } from "zod";
import { componentOf, KINDS, PATH } from "../../components.ts";
import type { Digest } from "../digest.ts";
import type { Manifest } from "../manifest.ts";

/** Hosted APIs limit how many choices a schema may hold. */
const MAX_LISTED_CHARACTERS = 2000;

export function taskId(ids: string[]): z.ZodString {
  const isShort = ids.length <= 200 && ids.join("").length <= MAX_LISTED_CHARACTERS;
  return isShort ? z.string().meta({ enum: ids }) : z.string();
}

export const harnessPath = z
  .string()
  .max(200)
  .meta({ pattern: PATH.source.replaceAll("\\/", "/") });

export function statedManifest({ batch }: Digest) {
  const task = taskId([...new Set(batch.map(({ taskId }) => taskId))]);
  return z.object({
    files: z.array(harnessPath).meta({ maxItems: 8 }),
    kind: z.enum(KINDS),
    signature: harnessPath,
    rootCause: z.string(),
    evidence: z.array(z.object({ task, sample: z.int(), turn: z.int() })).meta({ minItems: 1, maxItems: 3 }),
    fixes: z.array(task).meta({ minItems: 1, maxItems: 16 }),
    risks: z.array(task).meta({ maxItems: 8 }),
  });
}

export const MANIFEST_FORM = `{"files": [every path that you changed], "kind": one of ${KINDS.join(", ")},
"signature": the changed path whose component must act for the edit to count, "rootCause": one sentence,
"evidence": [{"task": id, "sample": number, "turn": number}], "fixes": [ids of tasks that it should fix],
"risks": [ids of solved tasks that it could break]}`;

export function manifestOf(stated: z.output<ReturnType<typeof statedManifest>>, { batch }: Digest): Manifest {
  const evidence = stated.evidence.map(({ task, sample, turn }) => ({
    trajectory: batch.find((episode) => episode.taskId === task && episode.sample === sample)?.id ?? "",
    turn,
  }));
  const signature = PATH.test(stated.signature) ? componentOf(stated.signature) : stated.signature;
  return { ...stated, evidence, signature };
}
