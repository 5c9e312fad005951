/** What a user's TypeScript module exports: an environment, or a verifier. */
import type { Split } from "../../core/types.ts";
import type { ToolResult, Verdict } from "../environment.ts";
import type { Tool } from "../tools.ts";

type Awaitable<T> = T | Promise<T>;

/** A reward, or pass or fail. Unless it says otherwise, the highest reward is a success. */
export type Score = number | boolean | (Partial<Verdict> & { reward: number });

/** A task may have any other fields besides. */
export interface TaskDefinition {
  prompt: string;
  id?: string | number;
  split?: string;
}

/** A task with all its fields or columns, as an episode gets it. */
export type TaskFields<Fields = Record<string, unknown>> = Fields & {
  id: string;
  prompt: string;
  split: Split;
};

export interface EpisodeContext {
  /** A folder of this episode's own. It holds the attachment, and MCP servers start in it. */
  readonly folder: string;
  /** Calls a tool of this episode's MCP servers, even one that the agent is not offered. */
  call(name: string, args?: Record<string, unknown>): Promise<ToolResult>;
}

export interface EpisodeDefinition {
  /** Takes the place of the task's prompt. */
  prompt?: string;
  tools?: Tool[];
  /** `reply` is null if a final tool or a limit ended the episode. Leave it out where the config has a verifier. */
  verify?(reply: string | null): Awaitable<Score>;
  close?(): Awaitable<void>;
}

export interface EnvironmentDefinition<Fields = Record<string, unknown>> {
  /** Leave it out where the config has a tasks file. */
  tasks?: readonly (Fields & TaskDefinition)[] | (() => Awaitable<readonly (Fields & TaskDefinition)[]>);
  /** Called for each episode, many at once. State belongs in here. */
  start(task: TaskFields<Fields>, context: EpisodeContext): Awaitable<EpisodeDefinition>;
  rewardRange?: [number, number];
  concurrency?: number;
  close?(): Awaitable<void>;
}

export const defineEnvironment = <Fields = Record<string, unknown>>(
  definition: EnvironmentDefinition<Fields>,
): EnvironmentDefinition<Fields> => definition;

export type VerifierFunction<Fields = Record<string, unknown>> = (
  reply: string | null,
  task: TaskFields<Fields & { answer: string }>,
  context: EpisodeContext,
) => Awaitable<Score>;

export const defineVerifier = <Fields = Record<string, unknown>>(
  verify: VerifierFunction<Fields>,
): VerifierFunction<Fields> => verify;
