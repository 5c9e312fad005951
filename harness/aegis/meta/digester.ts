/** The Digester: reads failed tasks one by one, beside a success where there is one, and names the mechanism. */
import { z } from "zod";
import type { Study } from "../round.ts";
import { askTwice } from "./ask.ts";
import { clustersOf, type Finding, filesOf, reportOf, toolsOf } from "./evidence.ts";

/** A closed list, so that two tasks can agree on one. */
const MECHANISMS = [
  "missing-knowledge",
  "ignored-instruction",
  "wrong-tool",
  "bad-arguments",
  "misread-result",
  "lost-context",
  "stopped-early",
  "unchecked-work",
  "wrong-format",
  "faulty-reasoning",
  "missing-capability",
] as const;

const Diagnosis = z.strictObject({ summary: z.string(), mechanism: z.enum(MECHANISMS) });

const INSTRUCTIONS = `You are the Digester. An agent failed a task. Find the first step that went wrong, and why.
Reply with JSON: {"summary": one or two sentences on what went wrong and which part of the harness was involved,
"mechanism": one of ${MECHANISMS.join(", ")}}.`;

/** Takes tasks from each cluster in turn, so that a large cluster does not hide the rest. */
export async function diagnose(study: Study, findings: Finding[]): Promise<Finding[]> {
  const chosen = clustersOf(findings)
    .flatMap((cluster) => cluster.map((finding, place) => ({ finding, place })))
    .sort((a, b) => a.place - b.place)
    .slice(0, study.settings.tasks)
    .map(({ finding }) => finding);
  const settled = await Promise.allSettled(
    findings.map(async (finding) => {
      if (!chosen.includes(finding)) return finding;
      const reading = await askTwice(study, {
        stage: "digester",
        instructions: INSTRUCTIONS,
        evidence: [filesOf(study.parent).join("\n\n"), toolsOf(study.digest), ...reportOf(finding)],
        closing: "Why did the agent fail?",
        schema: Diagnosis,
      });
      return "value" in reading ? { ...finding, ...reading.value } : finding;
    }),
  );
  // In an outage, the calls that did finish are stored before the round stops.
  return settled.map((result) => {
    if (result.status === "rejected") throw result.reason;
    return result.value;
  });
}
