/** What an Evolver, model or command, is told about harnesses and the rules for editing one. */
import { processorFile } from "../../chain.ts";
import { editableKinds, mayEdit } from "../../command/usable.ts";
import { KINDS, type Kind } from "../../components.ts";
import type { Round } from "../round.ts";

/** The built-in processors that an Evolver is told of, each with settings that work. */
export const CATALOGUE: Record<string, [settings: string, effect: string]> = {
  "break-loops": ["limit: 1", "refuses a repeated call"],
  "compact-history": ["{characters: 8000, keep: 2}", "shortens all but the last steps"],
  "constrain-answer": ["choices: [a, b]", "allows only these replies"],
  "constrain-calls": ["turns: all", "makes every reply a well-formed tool call"],
  "filter-tools": ["{hide: [a], count: 5}", "offers fewer tools"],
  "guard-tools": [
    "{refuse: [{tool: a, holds: b, reason: c}], resultCharacters: 4000}",
    "refuses calls, cuts results",
  ],
  "limit-cost": ["tokens: 50000", "ends a costly episode"],
  "repair-answer": [
    "keep: last-line",
    "cuts a reply to its first-line, last-line, first-word, last-word or last-number",
  ],
  "repair-arguments": ["{}", "mends argument names and types"],
  "repair-calls": ["{}", "takes a call out of prose"],
  "restate-task": ["{}", "repeats the task after tool results"],
  "retrieve-memory": ["count: 3", "shows only the nearest memory"],
  "route-model": ["routes: [{model: a, fromTurn: 2, task: phrase}]", "sends turns to another model"],
  "trim-context": ["characters: 8000", "cuts old tool results"],
  "verify-before-finish": ["message: Check it.", "holds back the first finish"],
};

/** The entries of the catalogue that an edit may use in this campaign. */
export const catalogueOf = ({ agent }: Round): [string, (typeof CATALOGUE)[string]][] =>
  Object.entries(CATALOGUE).filter(([name]) => !agent || mayEdit(agent, processorFile(name)));

export const kindsOf = ({ agent }: Round): readonly Kind[] => (agent ? editableKinds(agent) : KINDS);

function processorLines(round: Round): string {
  const lines = catalogueOf(round).map(
    ([name, [example, effect]]) =>
      `  processors/${name}.yaml: ${effect}. Its text, for example: \`${example}\``,
  );
  return `- processors/NAME.yaml (processor): switches on a built-in processor, and holds its settings:
${lines.join("\n")}`;
}

export const OWN_AGENT = `The agent is a program of its own, which reads the harness folder as it sees fit. It may read only system.md:
write a skill or memory only if the evidence shows one in its requests.`;

function ownAgentFiles(round: Round): string {
  const atEndpoint = `
- tools/NAME.yaml (tool-description): \`description: ...\` and \`parameters: {x: {description: ...}}\`, for a task's tool.
${processorLines(round)}`;
  return `- memory/NAME.md (memory): plain text, a fact that many tasks need.
- skills/NAME.md (skill): starts with "---\\ndescription: ...\\n---\\n", then a procedure.${round.agent?.processors ? atEndpoint : ""}
No other file can have an effect.
${OWN_AGENT}`;
}

function loopFiles(round: Round): string {
  return `- memory/NAME.md (memory): plain text that every task is shown.
- skills/NAME.md (skill): starts with "---\\ndescription: ...\\nwhen: [phrase]\\n---\\n". Tasks that hold a phrase are shown it. Without when, the agent may load it.
- agents/NAME.md (sub-agent): starts with "---\\ndescription: ...\\n---\\n", then its system prompt. The agent calls it as NAME(task). It may set tools: [names] and model (${round.modelNames.join(", ") || "there is no other"}).
- tools/NAME.yaml (tool-description): \`description: ...\` and \`parameters: {x: {type: string, description: ...}}\`, for a task's tool or your own.
- tools/NAME.ts (tool): \`export default async (args, tools) => (await tools.call("a_task_tool", { x: args.x })).text\`. Write its yaml too.
- processors/NAME.ts (processor): \`export default { after_tool(event, episode) { return { result: event.result.trim() }; } }\`.
  Return the fields to change, or nothing. episode is {task: {prompt}, tools, history: [{role, content}], turn, maxTurns}.
  Hooks and their fields: task_start {system: may only grow}, step_start {history, tools: names}, before_model {last, append},
  after_model {content, calls: [{name, arguments: JSON text}], followUp: a message that makes the agent go on},
  before_tool {name: fixed, arguments, refusal}, after_tool {call: fixed, result}.
  Code has no imports, files, network or state between calls.
${processorLines(round)}`;
}

export function guideOf(round: Round): string {
  const { settings } = round;
  return `You are the Evolver. Make one small edit to an agent's harness that treats the weakness you are given.
Change as few files as you can, usually one.${round.agent ? "" : " Where a built-in processor does the job, use it and write no code."}
It ships only if it helps on tasks that you cannot see, so never quote a task or its answer.
Keep every line of system.md that you did not add. Change at most ${settings.maxEditCharacters} characters.${
    settings.protect.length > 0 ? ` Leave alone: ${settings.protect.join(", ")}.` : ""
  }

The files of a harness (NAME is of a-z, 0-9, - and _), and the kind of each:
- system.md (prompt): the system prompt.
${round.agent ? ownAgentFiles(round) : loopFiles(round)}`;
}
