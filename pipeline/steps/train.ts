import { readGroups } from "../../grpo/groups.ts";
import { gateModel } from "../../harness/gate/model-gate.ts";
import { slotsOf } from "../../harness/gate/trial.ts";
import { refuseIfSpent } from "../budget/caps.ts";
import { once } from "../folder.ts";
import { arenaOf } from "./arena.ts";
import { agentOf, type Step } from "./step.ts";

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** A withheld model takes its optimiser state with it: the next update starts from the served one. */
export const train: Step = async (campaign, cycle, versions) => {
  const { config, buffer, policy } = campaign;
  const groups = await readGroups(buffer, config.train.groups);
  if (groups.length === 0) return { modelNote: "no signal: no task in the window has rewards that differ" };
  const parentVersion = versions.modelVersion;
  const update = await once(campaign.dir, cycle, "update", () => {
    refuseIfSpent(config.budget, campaign.ledger.read());
    return policy.update(parentVersion, groups, cycle);
  });
  const { version, report } = update.result;

  const holder = await agentOf(campaign, { ...versions, modelVersion: versions.bestModelVersion });
  const arena = arenaOf(campaign, cycle, holder);
  // A reload may replace the model that the server has, so the holder runs all its episodes first.
  if (config.train.command?.reload) await arena.hold(slotsOf(arena.validation, arena.settings.repeats));
  const challenger = { ...holder, model: await policy.serve(version) };
  const { served, best, reason } = await gateModel(arena, (twins) => arena.contest(challenger, twins));
  await buffer.record("updates", [
    { ...report, cycle, parentVersion, modelVersion: version, served, reason },
  ]);
  if (!served) return { modelNote: `withheld: ${reason}` };
  return {
    modelVersion: version,
    bestModelVersion: best ? version : versions.bestModelVersion,
    modelNote: `${counted(report.steps, "step")} on ${counted(report.groups, "group")}, ${report.crossHarnessGroups} across harnesses`,
  };
};
