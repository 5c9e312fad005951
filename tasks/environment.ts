import type { Split, ToolSpec } from "../core/types.ts";

export interface Task {
  id: string;
  prompt: string;
  split: Split;
  /** Changes whenever the task or the way it is scored does. Rewards of two versions never share a group. */
  version?: string;
}

export interface ToolResult {
  text: string;
  error?: boolean;
  /** The task has ended the episode. */
  done?: boolean;
}

export interface Verdict {
  /** Within the environment's `rewardRange`. */
  reward: number;
  success: boolean;
  feedback?: string;
  /** The reply that was wanted. The evolver learns from it, on the train split only. */
  expected?: string;
}

/** The state of one episode of one task. */
export interface Session {
  /** The first message, where it is known only once the episode starts. The default is the task's prompt. */
  prompt?: string;
  tools: ToolSpec[];
  call(name: string, args: unknown): ToolResult | Promise<ToolResult>;
  /** `answer` is the reply that ended the episode, or null if none did. */
  verify(answer: string | null): Verdict | Promise<Verdict>;
  /** Called once, however the episode ends. */
  close?(): void | Promise<void>;
}

export interface Environment {
  tasks: Task[];
  /** Changes whenever a task or its right answer does. */
  fingerprint: string;
  /** The lowest and highest possible reward. The default is 0 to 1. */
  rewardRange?: [number, number];
  /** The most episodes that one process may have under way. */
  concurrency?: number;
  /** Tasks that cannot run here, each with its name and the cause. They are not among `tasks`. */
  refused?: string[];
  /** Where a task is written, for messages. */
  placeOf?(task: Task): string;
  start(task: Task): Session | Promise<Session>;
  close?(): void | Promise<void>;
}

/** The environment itself is down. That says nothing of the episode, so it stops the run instead. */
export class EnvironmentDown extends Error {}

export const rewardRange = (environment: Environment): [number, number] => environment.rewardRange ?? [0, 1];

export function checkReward(environment: Environment, reward: number): void {
  const [lowest, highest] = rewardRange(environment);
  if (!(reward >= lowest && reward <= highest))
    throw new Error(`The verifier gave ${reward}; a reward lies from ${lowest} to ${highest}.`);
}

export function tasksOf(environment: Environment, split: Split): Task[] {
  return environment.tasks.filter((task) => task.split === split);
}
