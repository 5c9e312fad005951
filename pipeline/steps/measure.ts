import { withoutRequests } from "../../harness/run.ts";
import { tasksOf } from "../../tasks/environment.ts";
import { rollouts } from "../rollouts.ts";
import { agentOf, type Step, scoreOf } from "./step.ts";

/** Scores the agent on the test split. Nothing but the curve reads the result. */
export const measure: Step = async (campaign, cycle, versions) => {
  const temperature = campaign.config.rollout.evalTemperature;
  const jobs = tasksOf(campaign.environment, "test").map((task) => ({
    task,
    sample: 0,
    temperature,
    draw: cycle,
  }));
  const agent = await agentOf(campaign, versions);
  const trajectories = await rollouts(campaign, cycle, "measure", agent, jobs, withoutRequests);
  const { reward, success, errors } = scoreOf(trajectories, campaign.environment);
  return { testReward: reward, testSuccess: success, testErrors: errors };
};
