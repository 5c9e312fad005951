import { evolve as aegis } from "../../harness/aegis/evolve.ts";
import { checkPredictions } from "../../harness/aegis/verdicts.ts";
import { tasksOf } from "../../tasks/environment.ts";
import { pendingOrder } from "../orders.ts";
import { pauseOf } from "../pause.ts";
import { contestOf, rollBack } from "./contest.ts";
import { agentOf, type Step } from "./step.ts";

export const evolve: Step = async (campaign, cycle, versions) => {
  const { config, buffer, environment } = campaign;
  await checkPredictions(buffer, cycle);
  const undone = await rollBack(campaign, cycle);
  if (undone) return undone;
  const pause = await pauseOf(campaign, await buffer.records("cycles"));
  if (pause) return { harnessNote: `paused: ${pause.reason}` };
  if (await pendingOrder(campaign.dir))
    return { harnessNote: "paused: another harness was chosen for the next cycle" };

  const agent = await agentOf(campaign, versions);
  const { shipped, note } = await aegis({
    ...(await contestOf(campaign, cycle, agent)),
    buffer,
    cycle,
    campaignSeed: config.seed,
    seed: campaign.seed.variants,
    environment: {
      ...environment,
      tasks: tasksOf(environment, "train"),
      start: (task) => environment.start(task),
    },
    modelNames: Object.keys(campaign.models),
    agent: config.agent && {
      ...config.agent,
      processors: config.agent.processors ?? config.policy.provider === "embedded",
    },
    settings: config.evolve,
    metaModel: config.evolve.agent?.provider === "policy" ? agent.model : campaign.meta,
    secrets: campaign.secrets,
  });
  return { harnessVersion: shipped ?? versions.harnessVersion, harnessNote: note };
};
