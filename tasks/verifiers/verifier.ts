/** A verifier scores a reply from 0 to 1. If it throws, the episode is an error and has no reward. */
import { inspect } from "node:util";
import { z } from "zod";
import type { Verdict } from "../environment.ts";
import type { EpisodeContext, TaskFields } from "../module/define.ts";

interface Subject {
  /** The task's answer as text, or "" if it has none. */
  answer: string;
  task: TaskFields;
  context: EpisodeContext;
}

export interface Verifier {
  /** Changes with its settings and its code. */
  version: string;
  needsAnswer: boolean;
  /** It may read any field of the task. */
  readsFields?: boolean;
  /** Why it cannot score against this answer, in words that follow "the answer". */
  check?(answer: string, nested: boolean): string | undefined;
  verify(reply: string | null, subject: Subject): Verdict | Promise<Verdict>;
}

/** A way to compare a reply with the task's answer. */
export interface Match<Settings = object> {
  /** Why it cannot compare with this answer. */
  check?(answer: string): string | undefined;
  matches(reply: string, answer: string, settings: Settings): boolean;
}

/** Its share in a list of verifiers. */
export const Weight = z.number().positive().optional();

const Score = z.union([
  z.union([z.number(), z.boolean().transform(Number)]).transform((reward) => ({ reward })),
  z.object({
    reward: z.number(),
    success: z.boolean().optional(),
    feedback: z.string().optional(),
    expected: z.string().optional(),
  }),
]);

/** The verdict in what the user's code returned or printed. */
export function verdictOf(score: unknown, [lowest, highest] = [0, 1]): Verdict {
  const { data, error } = Score.safeParse(score);
  if (error || data.reward < lowest || data.reward > highest) {
    throw new Error(
      `The verifier gave ${inspect(score).slice(0, 200)}. It must give true, false, a reward from ${lowest} to ${highest}, or { reward, success, feedback, expected }.`,
    );
  }
  return { ...data, success: ("success" in data ? data.success : undefined) ?? data.reward === highest };
}
