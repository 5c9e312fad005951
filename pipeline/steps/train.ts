import { readGroups } from "../../grpo/groups.ts";
import { gateModel } from "../../harness/gate/model-gate.ts";
import { agentOf } from "../agents.ts";
import { arenaOf } from "../arena.ts";
import type { Step } from "./step.ts";

/** A withheld model takes its optimiser state with it: the next update starts from the served one. */
export const train: Step = async (campaign, cycle, versions) => {
  const { config, buffer, policy } = campaign;
  const groups = await readGroups(buffer, config.train.groups);
  if (groups.length === 0) return { modelNote: "no signal: no task in the window has rewards that differ" };
  const parentVersion = versions.modelVersion;
  const { version, report } = await policy.update(parentVersion, groups, cycle);

  const holder = await agentOf(campaign, { ...versions, modelVersion: versions.bestModelVersion });
  const challenger = { ...holder, model: await policy.serve(version) };
  const arena = arenaOf(campaign, cycle, holder);
  const { served, best, reason } = await gateModel(arena, (twins) => arena.contest(challenger, twins));
  await buffer.record("updates", [
    { ...report, cycle, parentVersion, modelVersion: version, served, reason },
  ]);
  if (!served) return { modelNote: `withheld: ${reason}` };
  return {
    modelVersion: version,
    bestModelVersion: best ? version : versions.bestModelVersion,
    modelNote: `${report.steps} steps on ${report.groups} groups, ${report.crossHarnessGroups} across harnesses`,
  };
};
