/** The built-in evolver's remedies for the user's own agent. Each writes one paragraph of system.md. */
import type { Trajectory } from "../../core/types.ts";
import { exampleOf } from "../command/folder.ts";
import { SYSTEM } from "../components.ts";
import type { Digest, Failure } from "./digest.ts";
import { callsOf, cleanSuccesses, closedAnswers, onePerTask, type Remedy, stepsOf } from "./remedies.ts";

const MAX_EXAMPLES = 12;
/** Examples are paid for on every call. */
const MAX_CHARACTERS = 1500;

/** A paragraph is known by its first line. Writing it again replaces it; what the seed said stays. */
function paragraph(
  name: string,
  treats: Failure[],
  heading: string,
  linesOf: (digest: Digest, failures: Trajectory[]) => string[] | null,
): Remedy {
  return {
    name,
    treats,
    signature: SYSTEM,
    edit(parent, digest, failures) {
      const lines = linesOf(digest, failures);
      if (lines === null) return null;
      const [text, paragraphs] = [[heading, ...lines].join("\n"), parent.system.split("\n\n")];
      const at = paragraphs.findIndex((old) => old.split("\n")[0] === heading);
      const written = at < 0 ? [...paragraphs, text] : paragraphs.with(at, text);
      return { ...parent.files, [SYSTEM]: `${written.join("\n\n").trim()}\n` };
    },
  };
}

/** Solved episodes, and for tasks without tools the answers that the verifier told; each kind of answer once. */
function examplesOf({ memory, hasTools }: Digest): string[] | null {
  const told = hasTools ? [] : memory.filter(({ expected }) => expected !== null);
  const examples = onePerTask([...cleanSuccesses(memory), ...told]).map((trajectory) => {
    const { prompt, success, expected } = trajectory;
    const replies = success ? stepsOf(trajectory).filter((_, i) => i % 2 === 0) : [expected];
    const tools = success ? callsOf(trajectory).map(({ name }) => name) : [];
    const line = exampleOf(prompt) + replies.join(", and then: ").replace(/\s*\n\s*/g, " ");
    return { line, kind: tools.join() || replies.join(), isEmpty: !replies.join("") };
  });
  const lines = new Map<string, string>();
  let left = MAX_CHARACTERS;
  for (const { line, kind, isEmpty } of examples.sort((a, b) => a.line.length - b.line.length)) {
    if (isEmpty || lines.has(kind) || lines.size === MAX_EXAMPLES || line.length > left) continue;
    lines.set(kind, line);
    left -= line.length;
  }
  return lines.size > 0 ? [...lines.values()] : null;
}

const rule = (name: string, treats: Failure[], text: string): Remedy =>
  paragraph(name, treats, text, () => []);

export const PROMPT_REMEDIES: Remedy[] = [
  paragraph(
    "prompt-examples",
    ["no-call", "buried-call", "tool-error", "bad-format", "loop", "wrong"],
    "Examples of good replies:",
    examplesOf,
  ),
  paragraph(
    "prompt-choices",
    ["bad-format", "wrong"],
    "Your final reply must be exactly one of these:",
    (digest) => {
      const choices = closedAnswers(digest);
      return choices && [choices.join(", ").replace(/\s*\n\s*/g, " ")];
    },
  ),
  rule(
    "prompt-answer-only",
    ["bad-format"],
    "Your final reply must hold only the answer, with no other words.",
  ),
  rule(
    "prompt-use-tools",
    ["no-call", "buried-call"],
    "Do not guess: call a tool, and write nothing beside the call.",
  ),
  rule(
    "prompt-no-repeats",
    ["loop"],
    "Never make the same call twice. Use the result that you already have.",
  ),
  rule(
    "prompt-read-errors",
    ["tool-error"],
    "Give a tool only values from the task or from an earlier result. If a call fails, read why and change it.",
  ),
];
