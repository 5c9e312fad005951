/** The Planner: from the failures and the record of earlier edits, the directions worth trying. */
import { z } from "zod";
import type { Study } from "../round.ts";
import { askTwice, type Reading } from "./ask.ts";
import { type Finding, filesOf, historyOf, overviewOf, toolsOf } from "./evidence.ts";
import { catalogueOf, kindsOf, OWN_AGENT } from "./guide.ts";
import { taskId } from "./stated.ts";

export interface Direction {
  /** In words, for the Evolver. */
  text: string;
  tasks: string[];
}

const KINDS_OF_EDIT = `If a failure outlived a rule in the prompt, enforce the rule with a processor or a tool.
The kinds of edit: prompt (add a rule), tool-description (reword a tool), tool (code that combines the tasks' tools),
processor (middleware that changes or checks requests, replies and calls), skill (a procedure for some tasks),
sub-agent (a helper with its own context), memory (a fact that many tasks need).`;

function instructionsOf(study: Study): string {
  const kinds = study.agent
    ? `The kinds of edit: ${kindsOf(study).join(", ")}.\n${OWN_AGENT}`
    : KINDS_OF_EDIT;
  const builtIn = catalogueOf(study).map(([name, [, effect]]) => `- ${name}: ${effect}\n`);
  const advice = "A built-in processor needs no code, so name one as the remedy where it fits:\n";
  return `You are the Planner. You improve the harness around an agent whose model stays as it is.
Find the weaknesses that several tasks share, and give a different way to treat each, the most promising first.
Do not repeat a rejected edit. ${kinds}
${builtIn.length > 0 ? advice : ""}${builtIn.join("")}Reply with JSON: {"directions": [{"weakness": text, "kind": a kind, "remedy": text, "tasks": [ids of failed tasks]}]}.
Give no directions if no edit of the harness could help.`;
}

export async function planDirections(study: Study, findings: Finding[]): Promise<Reading<Direction[]>> {
  const { digest, parent, past, settings } = study;
  const direction = z.strictObject({
    weakness: z.string(),
    kind: z.enum(kindsOf(study)),
    remedy: z.string(),
    tasks: z.array(taskId(findings.map(({ task }) => task))).meta({ maxItems: 8 }),
  });
  const reading = await askTwice(study, {
    stage: "planner",
    instructions: instructionsOf(study),
    evidence: [filesOf(parent).join("\n\n"), toolsOf(digest), historyOf(past), overviewOf(digest, findings)],
    closing: `Give at most ${settings.candidates} directions.`,
    schema: z.strictObject({ directions: z.array(direction).meta({ maxItems: settings.candidates }) }),
  });
  if (!("value" in reading)) return reading;
  return {
    value: reading.value.directions.map(({ weakness, kind, remedy, tasks }) => ({
      text: `Weakness: ${weakness}\nKind of edit: ${kind}\nRemedy: ${remedy}`,
      tasks,
    })),
  };
}
