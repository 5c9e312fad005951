/** What the budget buys with no improvement at all: the frozen agent tries each test task until the tokens are spent. */
import { dirname } from "node:path";
import { type ReplayBuffer, withBuffer } from "../../buffer/buffer.ts";
import type { Trajectory } from "../../core/types.ts";
import { tokensOf } from "../../harness/run.ts";
import { tasksOf } from "../../tasks/environment.ts";
import type { Campaign } from "../campaign.ts";
import { writeJson } from "../folder.ts";
import { BASE } from "../policy.ts";
import { rollouts } from "../rollouts.ts";
import { type Resampling, resamplingPath } from "./layout.ts";

const MAX_K = 1024;
const WAVE = 16;

function policyTokens(episodes: Trajectory[]): number {
  return tokensOf({ turns: episodes.flatMap(({ turns }) => turns).filter(({ model }) => !model) });
}

/** One try of every task tells what k the budget pays for. Further tries of a solved task could change nothing, and are not run. */
export async function resample(campaign: Campaign, dir: string, budget: number): Promise<void> {
  const { config, environment, seed, policy } = campaign;
  async function tryAll(buffer: ReplayBuffer): Promise<Resampling> {
    const agent = { harness: seed, model: await policy.serve(BASE) };
    const tasks = tasksOf(environment, "test");
    const solved = new Set<string>();
    let k = 1;
    for (let tried = 0; tried < k; ) {
      const samples = Array.from({ length: Math.min(WAVE, k - tried) }, (_, i) => tried + i);
      const jobs = tasks
        .filter(({ id }) => !solved.has(id))
        .flatMap((task) =>
          samples.map((sample) => ({
            task,
            sample,
            temperature: config.rollout.temperature,
            draw: "resample",
          })),
        );
      const episodes = await rollouts({ ...campaign, buffer }, 0, "measure", agent, jobs);
      for (const { taskId, success } of episodes) if (success) solved.add(taskId);
      if (tried === 0) k = Math.min(MAX_K, Math.round(budget / policyTokens(episodes)) || 1);
      tried += samples.length;
    }
    return { budget, k, solved: tasks.map(({ id }) => solved.has(id)) };
  }
  await writeJson(
    resamplingPath(dir),
    await withBuffer(dirname(resamplingPath(dir)), tryAll, { create: true }),
  );
}
