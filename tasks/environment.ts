import type { Split, ToolSpec } from "../core/types.ts";

export interface Task {
  id: string;
  prompt: string;
  split: Split;
}

export interface ToolResult {
  text: string;
  error?: boolean;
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
  tools: ToolSpec[];
  call(name: string, args: unknown): ToolResult | Promise<ToolResult>;
  /** `answer` is the reply that ended the episode, or null if none did. */
  verify(answer: string | null): Verdict | Promise<Verdict>;
}

export interface Environment {
  tasks: Task[];
  /** Changes whenever a task or its right answer does. */
  fingerprint: string;
  /** The lowest and highest possible reward. The default is 0 to 1. */
  rewardRange?: [number, number];
  start(task: Task): Session | Promise<Session>;
}

export const rewardRange = (environment: Environment): [number, number] => environment.rewardRange ?? [0, 1];

export function tasksOf(environment: Environment, split: Split): Task[] {
  return environment.tasks.filter((task) => task.split === split);
}
