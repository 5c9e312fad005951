/** Plays given replies through the agent loop into a buffer, and reads the episodes back from it. */
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import PQueue from "p-queue";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import type { Trajectory } from "../../core/types.ts";
import { readHarnessSet } from "../../harness/variants.ts";
import type { Model } from "../../models/model.ts";
import { Config } from "../../pipeline/config.ts";
import { rollouts } from "../../pipeline/rollouts.ts";
import type { Environment, Task } from "../../tasks/environment.ts";
import { loadTasks, TaskSettings } from "../../tasks/sources.ts";

export const load = (settings: object): Promise<Environment> => loadTasks(TaskSettings.parse(settings));

export function scratch(): string {
  const dir = mkdtempSync(join(tmpdir(), "coevo-check-"));
  process.on("exit", () => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

const scratchRoot = scratch();

/** After its last reply, the agent says "done". The episodes come in the order of the tasks. */
export async function play(
  environment: Environment,
  repliesFor: (task: Task) => string[],
  tasks = environment.tasks,
): Promise<Trajectory[]> {
  const config = Config.parse({ tasks: { suite: "errands" }, harness: "", rollout: { maxTurns: 60 } });
  const harness = await readHarnessSet("templates/harbor/harness");
  const buffer = await ReplayBuffer.open(mkdtempSync(join(scratchRoot, "buffer-")), { create: true });
  const site = { config, environment, buffer, emit: () => {} };
  const queue = new PQueue({ concurrency: environment.concurrency ?? 64 });
  const playOne = (task: Task) => async (): Promise<unknown> => {
    const replies = [...repliesFor(task)];
    const nothing = {
      promptIds: null,
      completionIds: null,
      logprobs: null,
      promptTokens: 0,
      completionTokens: 0,
    };
    const model: Model = {
      version: "given",
      tokenizer: null,
      generate: async () => ({ ...nothing, text: replies.shift() ?? "done", finish: "stop" }),
    };
    return rollouts(site, 1, "collect", { harness, model }, [{ task, sample: 0, temperature: 1, draw: 1 }]);
  };
  await queue.addAll(tasks.map(playOne));
  const stored = await buffer.read("true");
  await buffer.close();
  assert.equal(stored.length, tasks.length);
  return tasks.map(({ id }) => stored.find(({ taskId }) => taskId === id) as Trajectory);
}

export function expectAll(what: string, episodes: Trajectory[], reward: number | null): void {
  assert.ok(episodes.length > 0, `${what}: no episodes`);
  for (const { taskId, feedback, ...episode } of episodes)
    assert.equal(episode.reward, reward, `${what}: ${taskId} scored ${episode.reward}. ${feedback}`);
  console.log(`${what}: ${episodes.length} of ${episodes.length} give ${reward ?? "an error and no reward"}`);
}

export const resultsOf = ({ turns }: Trajectory): string[] =>
  turns.flatMap(({ toolCalls }) => toolCalls.map(({ result }) => result ?? ""));
