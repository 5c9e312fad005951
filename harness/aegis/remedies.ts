/**
 * What the built-in evolver knows: for each general processor, the failures that it treats and how to
 * fill in its settings from the digest. Nothing here knows any task. Earlier entries are tried first.
 */

import { isDeepStrictEqual } from "node:util";
import type { z } from "zod";
import { groupBy } from "../../core/lists.ts";
import type { Trajectory } from "../../core/types.ts";
import { type Files, type Harness, withProcessor } from "../harness.ts";
import type { Processor } from "../hooks.ts";
import { breakLoops } from "../processors/break-loops.ts";
import { constrainAnswer } from "../processors/constrain-answer.ts";
import { constrainCalls } from "../processors/constrain-calls.ts";
import { demonstrations } from "../processors/demonstrations.ts";
import { lessons } from "../processors/lessons.ts";
import { EXTRACTORS, repairAnswer } from "../processors/repair-answer.ts";
import { repairCalls } from "../processors/repair-calls.ts";
import { restateTask } from "../processors/restate-task.ts";
import { trimContext } from "../processors/trim-context.ts";
import { countsOf, wordsOf } from "../processors/words.ts";
import { formatCall, looseJson } from "../protocol.ts";
import type { Digest, Failure } from "./digest.ts";

export interface Remedy {
  name: string;
  /** The component that it writes. */
  signature: string;
  treats: Failure[];
  /** The files of the edited harness, or null when the digest holds nothing to build on. */
  edit(parent: Harness, digest: Digest, failures: Trajectory[]): Files | null;
}

function remedy<Schema extends z.ZodType>(entry: {
  processor: Processor<Schema>;
  treats: Failure[];
  fill(digest: Digest, failures: Trajectory[]): z.input<Schema> | null;
}): Remedy {
  const { processor, treats, fill } = entry;
  function edit(parent: Harness, digest: Digest, failures: Trajectory[]): Files | null {
    const settings = fill(digest, failures);
    return settings === null ? null : withProcessor(parent, processor, settings);
  }
  return { name: processor.name, signature: processor.name, treats, edit };
}

const MAX_CHOICES = 200;
/** Demonstrations are paid for on every call, so together they stay within about this many characters. */
const SHOWN_CHARACTERS = 240;

export const callsOf = (trajectory: Trajectory) => trajectory.turns.flatMap((turn) => turn.toolCalls);
const argumentsOf = (call: { arguments: string }) => looseJson(call.arguments) as Record<string, unknown>;

/** The first trajectory of each task, in task order. */
export function onePerTask(trajectories: Trajectory[]): Trajectory[] {
  const byTask = new Map(trajectories.toReversed().map((trajectory) => [trajectory.taskId, trajectory]));
  return [...byTask.keys()].sort().map((id) => byTask.get(id) as Trajectory);
}

/** The answers, if they form a closed set: by Good-Turing, at most a tenth of new tasks would need another. */
export function closedAnswers({ memory }: Digest): string[] | null {
  const answers = onePerTask(memory).flatMap(({ expected }) => expected ?? []);
  const counts = countsOf(answers);
  const singles = [...counts.values()].filter((count) => count === 1).length;
  const closed = counts.size > 1 && counts.size <= MAX_CHOICES && singles <= answers.length / 10;
  return closed ? [...counts.keys()].sort() : null;
}

/** The replies and results of a success, less each exchange that only repeats the one before. */
export function stepsOf({ turns, expected }: Trajectory): string[] {
  const exchanges = turns.flatMap(({ text, toolCalls }) =>
    toolCalls.length === 0
      ? [[expected ?? text.trim()]]
      : toolCalls.map((call) => [formatCall(call.name, argumentsOf(call)), call.result ?? ""]),
  );
  const steps = exchanges.filter((exchange, i) => !isDeepStrictEqual(exchange, exchanges[i - 1])).flat();
  // An example ends with the agent's last word, not with a tool's.
  return steps.length % 2 ? steps : steps.slice(0, -1);
}

const shortestFirst = (trajectories: Trajectory[]): Trajectory[] =>
  [...groupBy(trajectories, (one) => stepsOf(one).length)]
    .sort(([a], [b]) => a - b)
    .flatMap(([, alike]) => alike);

/** The successes in which no call failed, the shortest first. */
export const cleanSuccesses = (trajectories: Trajectory[]): Trajectory[] =>
  shortestFirst(trajectories.filter((one) => one.success && !callsOf(one).some(({ error }) => error)));

/**
 * Of episodes with tools, two for each set of tools used: what they teach is the order of the calls, and
 * tasks that are shown the same example share a prefix. The second serves the task that gave the first.
 */
function fewOfEachShape(trajectories: Trajectory[]): Trajectory[] {
  const counts = new Map<string, number>();
  return shortestFirst(trajectories).filter((trajectory) => {
    const shape = [...new Set(callsOf(trajectory).map(({ name }) => name))].join();
    counts.set(shape, (counts.get(shape) ?? 0) + 1);
    return shape === "" || (counts.get(shape) as number) <= 2;
  });
}

export const REMEDIES: Remedy[] = [
  remedy({
    processor: constrainCalls,
    treats: ["no-call", "buried-call", "tool-error"],
    fill({ hasTools, memory }) {
      if (!hasTools) return null;
      const solved = memory.filter(({ success }) => success);
      const endsInWords =
        memory.some(({ expected }) => expected !== null) ||
        solved.some(({ turns }) => turns.at(-1)?.toolCalls.length === 0);
      const isPhrase = (value: unknown): boolean => typeof value === "string" && wordsOf(value)[0] !== value;
      const free = solved
        .flatMap(callsOf)
        .filter((call) => !call.error && Object.values(argumentsOf(call)).some(isPhrase));
      return {
        turns: endsInWords ? ("first" as const) : ("all" as const),
        free: [...new Set(free.map(({ name }) => name))].sort(),
      };
    },
  }),
  remedy({
    processor: constrainAnswer,
    treats: ["bad-format", "wrong"],
    fill(digest) {
      const choices = !digest.hasTools && closedAnswers(digest);
      return choices ? { choices } : null;
    },
  }),
  remedy({ processor: repairCalls, treats: ["buried-call"], fill: () => ({}) }),
  remedy({
    processor: repairAnswer,
    treats: ["bad-format"],
    fill(_, failures) {
      const [best] = Object.entries(EXTRACTORS)
        .map(([keep, extract]) => ({
          keep: keep as keyof typeof EXTRACTORS,
          fixed: failures.filter(({ turns, expected }) => extract(turns.at(-1)?.text ?? "") === expected)
            .length,
        }))
        .sort((a, b) => b.fixed - a.fixed);
      return best.fixed > 0 ? { keep: best.keep } : null;
    },
  }),
  remedy({
    processor: restateTask,
    treats: ["loop", "tool-error", "wrong"],
    fill: (_, failures) => (failures.some(({ turns }) => turns.length > 1) ? {} : null),
  }),
  remedy({ processor: breakLoops, treats: ["loop"], fill: () => ({ limit: 1 }) }),
  remedy({
    processor: trimContext,
    treats: ["overflow"],
    fill(_, failures) {
      // The last request before an overflow is known to fit.
      const fitted = failures.flatMap(
        ({ turns }) => turns.at(-1)?.messages.reduce((sum, { content }) => sum + content.length, 0) ?? [],
      );
      return fitted.length > 0 ? { characters: fitted.reduce((a, b) => Math.max(a, b)) } : null;
    },
  }),
  remedy({
    processor: demonstrations,
    treats: ["no-call", "buried-call", "tool-error", "bad-format", "loop", "wrong"],
    fill({ memory }) {
      const shortest = onePerTask(cleanSuccesses(memory));
      const examples = fewOfEachShape(shortest).map((trajectory) => ({
        task: trajectory.taskId,
        prompt: trajectory.prompt,
        steps: stepsOf(trajectory),
      }));
      if (examples.length === 0) return null;
      const size =
        examples.flatMap(({ prompt, steps }) => [prompt, ...steps]).join("").length / examples.length;
      return { count: Math.min(4, Math.max(1, Math.floor(SHOWN_CHARACTERS / size))), examples };
    },
  }),
  remedy({
    processor: lessons,
    treats: ["tool-error", "bad-format", "wrong"],
    fill({ memory }) {
      const lessonOf = (trajectory: Trajectory): string | undefined => {
        if (trajectory.expected !== null) return `the answer was ${trajectory.expected}`;
        const failed = callsOf(trajectory).find(({ error }) => error);
        return failed && `${formatCall(failed.name, argumentsOf(failed))} failed: ${failed.result}`;
      };
      const entries = onePerTask(
        memory.filter((trajectory) => !trajectory.success && lessonOf(trajectory)),
      ).map((trajectory) => ({
        task: trajectory.taskId,
        prompt: trajectory.prompt,
        lesson: lessonOf(trajectory) as string,
      }));
      return entries.length > 0 ? { entries } : null;
    },
  }),
];
