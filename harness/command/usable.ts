/** Which components can act on the user's own program: files that it reads, and what our endpoint can do for it. */
import { InputError } from "../../core/errors.ts";
import { componentOf, type Kind, kindOf } from "../components.ts";
import type { Harness } from "../harness.ts";
import type { AgentSettings } from "./settings.ts";

/** The kinds that are handed over as files. */
export const READ: Kind[] = ["prompt", "skill", "memory"];

/** None of these rewrites the program's conversation, which is its own. */
const AT_ENDPOINT = [
  "constrain-answer",
  "constrain-calls",
  "guard-tools",
  "limit-cost",
  "mask-cut-off",
  "repair-answer",
  "repair-calls",
  "route-model",
  "watch",
];

function canAct(path: string): boolean {
  const kind = kindOf(path);
  if (kind === "processor") return path.endsWith(".yaml") && AT_ENDPOINT.includes(componentOf(path));
  return kind === "tool-description" || READ.includes(kind);
}

export function checkUsable({ files }: Harness): void {
  const idle = Object.keys(files).filter((path) => !canAct(path));
  if (idle.length === 0) return;
  throw new InputError(
    `The harness holds ${idle.join(", ")}, which cannot act on agent.command. Such a harness may hold system.md, ` +
      `skills, memory, descriptions of the tasks' tools, and the processors ${AT_ENDPOINT.join(", ")}.`,
  );
}

/** The kinds of edit that evolution may make. */
export const editableKinds = ({ processors }: AgentSettings): Kind[] =>
  processors ? [...READ, "tool-description", "processor"] : READ;

export const mayEdit = (agent: AgentSettings, path: string): boolean =>
  canAct(path) && editableKinds(agent).includes(kindOf(path));
