/** The Digester: turns train trajectories into clusters of failures. It reads no other split. */

import { VERSIONED } from "../../buffer/views.ts";
import { groupBy } from "../../core/lists.ts";
import type { ToolSpec, Trajectory } from "../../core/types.ts";
import { buriedCall } from "../processors/repair-calls.ts";
import type { Round } from "./round.ts";
import { survey } from "./survey.ts";

/** What each kind of failure means, from the most specific cause to the least. */
export const FAILURES = {
  overflow: "the context overflowed",
  loop: "the agent repeated a call",
  "buried-call": "a tool call was buried in prose",
  "no-call": "the agent stopped without calling a tool",
  "tool-error": "a tool call failed",
  "bad-format": "the reply did not have the form of an answer",
  wrong: "the result was wrong",
};

export type Failure = keyof typeof FAILURES;

interface Cluster {
  kind: Failure;
  trajectories: Trajectory[];
}

export interface Digest {
  /** This cycle's collected episodes under the harness being edited. */
  batch: Trajectory[];
  /** The batch's failures, the largest cluster first. */
  clusters: Cluster[];
  /** The batch, and from earlier cycles the best episode of each task in its latest version. */
  memory: Trajectory[];
  /** The tools of the batch's tasks, each name once. */
  tools: ToolSpec[];
  hasTools: boolean;
}

/** The most tasks remembered from earlier cycles, the most recent first. */
const MEMORY_TASKS = 1000;

export function failureOf(trajectory: Trajectory, tools: ToolSpec[], answers: Set<string | null>): Failure {
  const calls = trajectory.turns.flatMap((turn) => turn.toolCalls);
  const last = trajectory.turns.at(-1);
  if (trajectory.status === "context_overflow") return "overflow";
  if (!last) return trajectory.status === "completed" ? "wrong" : "overflow";
  if (new Set(calls.map((call) => call.name + call.arguments)).size < calls.length) return "loop";
  if (last.toolCalls.length === 0 && buriedCall(last.text, tools)) return "buried-call";
  if (tools.length > 0 && calls.length === 0) return "no-call";
  if (calls.some((call) => call.error)) return "tool-error";
  return trajectory.expected !== null && !answers.has(last.text.trim()) ? "bad-format" : "wrong";
}

/** The first message of an episode of our loop, where its session wrote it and the task's prompt is only a title. */
function asAsked(trajectory: Trajectory): Trajectory {
  return { ...trajectory, prompt: trajectory.turns[0]?.messages.at(-1)?.content ?? trajectory.prompt };
}

export async function digest(round: Round): Promise<Digest> {
  const { buffer, cycle, batch: collected, agent } = round;
  const earlier = await buffer.read(
    `id IN (SELECT first(id ORDER BY reward DESC, turn_count, id) FROM (
              FROM ${VERSIONED} WHERE split = 'train' AND reward IS NOT NULL AND origin <> 'import'
              QUALIFY task_version = arg_max(task_version, cycle) OVER (PARTITION BY task_id))
            WHERE cycle < $cycle
            GROUP BY task_id ORDER BY max(cycle) DESC, task_id LIMIT ${MEMORY_TASKS})`,
    { cycle },
  );
  const { tools, ownPrompts } = await survey(round, [...new Set(collected.map(({ taskId }) => taskId))]);
  const memory = [...collected, ...earlier].map((one) => (ownPrompts && !agent ? asAsked(one) : one));
  const batch = memory.slice(0, collected.length);
  const answers = new Set(memory.map(({ expected }) => expected));
  const failures = batch.filter(({ success }) => !success);
  const kinds = groupBy(failures, (failed) => failureOf(failed, tools.get(failed.taskId) ?? [], answers));
  const clusters = [...kinds]
    .map(([kind, trajectories]) => ({ kind, trajectories }))
    .sort((a, b) => b.trajectories.length - a.trajectories.length);
  const distinct = [...new Map([...tools.values()].flat().map((tool) => [tool.name, tool])).values()];
  return { batch, clusters, memory, tools: distinct, hasTools: distinct.length > 0 };
}
