import { tasksOf } from "../../tasks/environment.ts";
import { agentOf } from "../agents.ts";
import { rollouts } from "../rollouts.ts";
import { mean, type Step } from "./step.ts";

/** Scores the agent on the test split. Nothing but the curve reads the result. */
export const measure: Step = async (campaign, cycle, versions) => {
  const temperature = campaign.config.rollout.evalTemperature;
  const jobs = tasksOf(campaign.environment, "test").map((task) => ({
    task,
    sample: 0,
    temperature,
    draw: cycle,
  }));
  const trajectories = await rollouts(campaign, cycle, "measure", await agentOf(campaign, versions), jobs);
  return { testReward: mean(trajectories, "reward"), testSuccess: mean(trajectories, "success") };
};
