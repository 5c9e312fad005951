import { evolve as aegis } from "../../harness/aegis/evolve.ts";
import { type Task, tasksOf } from "../../tasks/environment.ts";
import { agentOf } from "../agents.ts";
import { contestOf, rollBack } from "../contest.ts";
import type { Step } from "./step.ts";

export const evolve: Step = async (campaign, cycle, versions) => {
  const { config, buffer, environment } = campaign;
  const undone = await rollBack(campaign, cycle);
  if (undone) return undone;
  const train = new Map(tasksOf(environment, "train").map((task) => [task.id, task]));
  const { shipped, note } = await aegis({
    ...(await contestOf(campaign, cycle, await agentOf(campaign, versions))),
    buffer,
    cycle,
    settings: config.evolve,
    toolsOf: async (id) => (await environment.start(train.get(id) as Task)).tools,
  });
  return { harnessVersion: shipped ?? versions.harnessVersion, harnessNote: note };
};
