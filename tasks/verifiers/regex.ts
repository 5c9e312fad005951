/** The user's regular expressions. A reply can make one backtrack for ever, so each search has a time limit. */
import { createContext, Script } from "node:vm";
import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import type { Match } from "./verifier.ts";

const LIMIT_MS = 2000;
const [search, scope] = [new Script("[...text.matchAll(regex)].at(-1)"), createContext({})];

/** JavaScript has no inline flags before Node 23, so a leading (?i) is taken as flags. */
function compiled(pattern: string): RegExp {
  const [, flags = "", source] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(pattern) as RegExpExecArray;
  return new RegExp(source, `g${flags}`);
}

function faultOf(pattern: string): string | undefined {
  try {
    compiled(pattern);
  } catch (error) {
    return `is no pattern: ${messageOf(error)}`;
  }
}

export const Pattern = z.string().check((context) => {
  const message = faultOf(context.value);
  if (message) context.issues.push({ code: "custom", message: `it ${message}`, input: context.value });
});

/** The first group of the last match, or all of that match if it has no group. */
export function lastMatch(pattern: string, text: string): string | undefined {
  Object.assign(scope, { regex: compiled(pattern), text });
  try {
    const match: RegExpExecArray | undefined = search.runInContext(scope, { timeout: LIMIT_MS });
    return match?.[1] ?? match?.[0];
  } catch {
    throw new Error(`The pattern ${pattern} took more than ${LIMIT_MS / 1000} s on the reply.`);
  }
}

/** The reply holds a match of `pattern`, or without one of the task's answer. */
export const regex: Match<{ pattern?: string }> = {
  check: faultOf,
  matches: (reply, answer, { pattern = answer }) => lastMatch(pattern, reply.trim()) !== undefined,
};
