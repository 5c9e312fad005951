/** The Critic as a model: ranks the edits that passed the checks, and looks for what no rule can catch. */
import { z } from "zod";
import { diffOf } from "../../diff.ts";
import type { Accepted } from "../manifest.ts";
import type { Study } from "../round.ts";
import { askTwice } from "./ask.ts";
import { type Finding, historyOf, overviewOf } from "./evidence.ts";

const Review = z.strictObject({
  reason: z.string(),
  verdict: z.enum(["accept", "revise", "reject"]),
  rank: z.int(),
});

export type Review = z.output<typeof Review>;

const INSTRUCTIONS = `You are the Critic. Review edits to an agent's harness before they are tested, which is costly.
Reject an edit that games the verifier, holds answers or text that serves single tasks, works against the rules of the
original prompt, or repeats an edit that keeps missing. Ask to revise one that is sound but has a flaw that you can name.
Accept one that could plausibly fix the failures: the test will tell.
Reply with JSON that has a key for each edit: {"edit1": {"reason": one or two sentences,
"verdict": "accept", "revise" or "reject", "rank": 1 for the most promising}}.`;

/** One review for each candidate. What the Critic did not review does not go on. */
export async function review(study: Study, findings: Finding[], candidates: Accepted[]): Promise<Review[]> {
  const keys = candidates.map((_, i) => `edit${i + 1}`);
  const edits = candidates.map(
    ({ harness, manifest }, i) =>
      `# ${keys[i]}\nRoot cause: ${manifest.rootCause}\n${diffOf(study.parent.files, harness.files)}`,
  );
  const reading = await askTwice(study, {
    stage: "critic",
    instructions: INSTRUCTIONS,
    evidence: [
      `# The prompt\n${study.parent.system}`,
      historyOf(study.past),
      overviewOf(study.digest, findings),
      ...edits,
    ],
    closing: `Review ${keys.join(", ")}.`,
    schema: z.strictObject(Object.fromEntries(keys.map((key) => [key, Review]))),
  });
  return keys.map((key) =>
    "value" in reading
      ? reading.value[key]
      : { verdict: "reject", rank: 0, reason: `it could not review it: ${reading.objection}` },
  );
}
