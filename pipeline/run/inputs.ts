/** A campaign's tasks and seed harness, checked against its config and against what its folder began with. */

import { InputError } from "../../core/errors.ts";
import { SPLITS, type Split } from "../../core/types.ts";
import { codeOf } from "../../harness/command/code.ts";
import { fewestTasks } from "../../harness/gate/paired-test.ts";
import { without } from "../../harness/harness.ts";
import { type HarnessSet, readHarnessSet } from "../../harness/variants.ts";
import { identityOf } from "../../models/model.ts";
import type { Environment } from "../../tasks/environment.ts";
import { loadTasks, nameOf } from "../../tasks/sources.ts";
import { checkBudget } from "../budget/plan.ts";
import { type Config, evolves, isDeterministic, trains } from "../config.ts";
import { checkSame, hasRun, type Manifest, readManifest, withCampaign } from "../folder.ts";
import { checkProgram, checkRoles } from "../roles.ts";
import { admit, checkTasks, environmentAt, readTaskSet, type TaskSet } from "./task-set.ts";

export interface Inputs {
  /** The caller closes it. */
  environment: Environment;
  /** Without the test tasks that came later, which are not scored. */
  usable: Environment;
  harness: HarnessSet;
  sizes: Record<Split, number>;
  fixed: Manifest["fixed"];
  taskSet: TaskSet | null;
}

/** The settings that decide what a point of the curve measures. Any other may change when a campaign goes on. */
function fixedOf(config: Config, harness: HarnessSet, fingerprint: string): Manifest["fixed"] {
  const { policy, agent, rollout, train } = config;
  const sorted = (body: object): string =>
    JSON.stringify(Object.fromEntries(Object.entries(body).sort(([a], [b]) => (a < b ? -1 : 1))));
  return {
    mode: config.mode,
    seed: config.seed,
    tasks: fingerprint.slice(0, 10),
    harness: harness.version,
    agent: agent ? `${agent.command.map(identityOf).join(" ")} (answer: ${agent.answer})` : "none",
    // A campaign that has not recorded it yet takes the code that it finds.
    ...(agent && { "agent.command's code": codeOf(agent) || "not in a file" }),
    "policy.model": identityOf(policy.model),
    // They say how the model is asked, such as how hard it reasons.
    ...(policy.provider !== "embedded" && {
      "policy.tools": policy.tools,
      "policy.body": sorted(policy.body),
    }),
    // Replay knows a model by its name.
    ...Object.fromEntries(
      Object.entries(config.models).map(([name, { model }]) => [`models.${name}`, model]),
    ),
    "rollout.evalTemperature": rollout.evalTemperature,
    "rollout.maxTokens": rollout.maxTokens,
    "rollout.maxTurns": rollout.maxTurns,
    "train.rank": train.rank,
    "train.layers": train.layers,
  };
}

function sizesOf(config: Config, environment: Environment): Inputs["sizes"] {
  const { gate } = config;
  const sizes = { train: 0, validation: 0, test: 0 };
  for (const { split } of environment.tasks) sizes[split]++;
  const alpha = Math.min(gate.alpha, gate.cycleAlpha);
  const repeats = isDeterministic(config) ? 1 : gate.repeats;
  const isPaired = trains(config) || (evolves(config) && gate.rule === "paired");
  const needed = { train: 1, validation: isPaired ? fewestTasks({ ...gate, alpha, repeats }) : 1, test: 1 };
  const short = SPLITS.find((split) => sizes[split] < needed[split]);
  if (!short) return sizes;
  const refused = (environment.refused ?? []).slice(0, 10).map((line) => `\n  refused: ${line}`);
  throw new InputError(
    `${nameOf(config.tasks)}: the ${short} split has ${sizes[short]} tasks, and this campaign needs at least ${needed[short]}.${refused.join("")}`,
  );
}

/** Until a campaign holds an episode, no change can spoil it. */
async function hasEpisodes(dir: string): Promise<boolean> {
  if (!(await readManifest(dir))) return false;
  if (hasRun(dir, 0, "measure")) return true;
  return withCampaign(
    dir,
    async (buffer) => (await buffer.query("SELECT id FROM trajectories LIMIT 1")).length > 0,
  );
}

async function inputsOf(config: Config, dir: string, environment: Environment): Promise<Inputs> {
  const harness = await readHarnessSet(config.harness);
  checkRoles(config, harness);
  if (config.hook) checkProgram("hook.run", config.hook.run[0]);
  const unknown = config.evolve.protect.find((name) =>
    harness.variants.every((variant) => without(variant, name).version === variant.version),
  );
  if (unknown) throw new InputError(`evolve.protect: ${config.harness} has no component "${unknown}".`);
  const isBound = await hasEpisodes(dir);
  const taskSet = isBound ? await readTaskSet(dir) : null;
  if (taskSet) checkTasks(taskSet, environment, dir);
  const usable = environmentAt(admit(taskSet, environment, 1).set, environment, Number.POSITIVE_INFINITY);
  const sizes = sizesOf(config, usable);
  // Without a task set, the fingerprint in the manifest is all that vouches for the tasks.
  const fixed = fixedOf(config, harness, (taskSet ?? environment).fingerprint);
  if (isBound) await checkSame(dir, fixed);
  checkBudget(config, usable);
  return { environment, usable, harness, sizes, fixed, taskSet };
}

/** Reads and checks the tasks, the seed harness and the budget, and that they suit `dir`. It writes nothing. */
export async function checkCampaign(config: Config, dir: string): Promise<Inputs> {
  const environment = await loadTasks(config.tasks);
  return inputsOf(config, dir, environment).catch(async (error) => {
    await environment.close?.();
    throw error;
  });
}
