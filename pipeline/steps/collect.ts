import { randomOf, shuffled } from "../../core/random.ts";
import { withoutRequests } from "../../harness/run.ts";
import { tasksOf } from "../../tasks/environment.ts";
import { rollouts } from "../rollouts.ts";
import { agentOf, type Step, scoreOf } from "./step.ts";

/** Half the batch repeats tasks of the window, unsolved ones first, so that groups span versions. */
export const collect: Step = async (campaign, cycle, versions) => {
  const { config, buffer, environment } = campaign;
  const earlier = await buffer.query<{ task_id: string; recent: boolean; solved: boolean }>(
    `SELECT task_id, max(cycle) > $cycle - $window AS recent, bool_and(success) AS solved FROM trajectories
     WHERE origin = 'collect' AND cycle < $cycle GROUP BY task_id`,
    { cycle, window: config.train.window },
  );
  const past = new Map(earlier.map((row) => [row.task_id, row]));
  const tasks = shuffled(tasksOf(environment, "train"), randomOf("collect", config.seed, cycle));
  const repeats = tasks
    .filter(({ id }) => past.get(id)?.recent)
    .sort((a, b) => Number(past.get(a.id)?.solved) - Number(past.get(b.id)?.solved))
    .slice(0, Math.ceil(config.collect.tasks / 2));
  const unseen = tasks.filter(({ id }) => !past.has(id));
  const batch = [...new Set([...repeats, ...unseen, ...tasks])].slice(0, config.collect.tasks);
  const { temperature } = config.rollout;
  const jobs = batch.flatMap((task) =>
    Array.from({ length: config.collect.samples }, (_, sample) => ({
      task,
      sample,
      temperature,
      draw: cycle,
    })),
  );
  const agent = await agentOf(campaign, versions);
  const episodes = await rollouts(campaign, cycle, "collect", agent, jobs, withoutRequests);
  return { trainReward: scoreOf(episodes, environment).reward };
};
