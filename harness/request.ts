/** Puts a turn's request in the form that its model takes. */
import type { Constraint, Message, ToolSpec } from "../core/types.ts";
import type { Model } from "../models/model.ts";
import { asNativeChat, asPlainChat, describeTools } from "./protocol.ts";
import type { Request } from "./replay.ts";

export interface Draft {
  /** It holds the text protocol's description of `known`. */
  system: string;
  known: ToolSpec[];
  offered: ToolSpec[];
  history: Message[];
  constraint: Constraint | null;
}

const MAX_CHOICES_NAMED = 200;

/** What a model is told in place of a constraint that it cannot be held to. */
function inWords({ choices, prefixes }: Constraint): Message[] {
  if (prefixes.length > 0 || choices.length > MAX_CHOICES_NAMED) return [];
  return [
    { role: "user", content: `Reply with exactly one of these, and nothing else:\n${choices.join("\n")}` },
  ];
}

/** A constraint speaks the text protocol, so a turn that is held to one offers no native tools. */
export function requestOf(model: Model, draft: Draft): Pick<Request, "messages" | "constraint" | "tools"> {
  const { known, offered, history } = draft;
  const wanted =
    draft.constraint?.choices.length || draft.constraint?.prefixes.length ? draft.constraint : null;
  const constraint = model.unconstrained ? null : wanted;
  const native = model.nativeTools && offered.length > 0 && !constraint;
  const system = draft.system.replace(describeTools(known), () => describeTools(native ? [] : offered));
  const messages: Message[] = [
    ...(system ? [{ role: "system" as const, content: system }] : []),
    ...history,
    ...(wanted && !constraint && !native ? inWords(wanted) : []),
  ];
  return native
    ? { messages: asNativeChat(messages), constraint, tools: offered }
    : { messages: asPlainChat(messages), constraint };
}
