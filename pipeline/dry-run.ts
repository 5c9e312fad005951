/** Tries all that a campaign needs, and writes nothing. Its only model calls are the few short ones that try an endpoint. */
import { resolve } from "node:path";
import { messageOf } from "../core/errors.ts";
import { redact } from "../core/secrets.ts";
import { runScript } from "../harness/sandbox/sandbox.ts";
import { checkEnvironment } from "../tasks/check.ts";
import type { Spend } from "./budget/caps.ts";
import { type Outlook, outlookOf } from "./budget/outlook.ts";
import { leastSpend } from "./budget/plan.ts";
import type { Config } from "./config.ts";
import { readManifest, withCampaign } from "./folder.ts";
import { secretsOf, tryRoles } from "./roles.ts";
import { checkCampaign, type Inputs } from "./run/inputs.ts";

/** The outlook is there for a campaign that has begun. */
export interface Plan extends Partial<Outlook> {
  config: Config;
  harnessVersion: string;
  tasks: Inputs["sizes"];
  /** Tasks that cannot run here, each with the cause. */
  refused: string[];
  /** What each check that passed found. */
  checks: Record<string, string>;
  /** One for each check that failed. */
  problems: string[];
  /** One call per episode, with no evolution or gate. */
  leastPerCycle: Omit<Spend, "seconds">;
}

type Checks = Record<string, () => Promise<string>>;

function checksOf(config: Config, dir: string, { environment, harness }: Inputs): Checks {
  const { agent, queue } = config;
  const checks: Checks = {
    async tasks() {
      const { taskId, tools, reward } = await checkEnvironment(environment);
      return `${taskId} starts with ${tools.length > 0 ? `the tools ${tools.join(", ")}` : "no tools"}; an empty reply earns ${reward}`;
    },
    async sandbox() {
      const answer = await runScript('globalThis.output = "ok";');
      if ("failure" in answer) throw new Error(answer.failure);
      return "it runs a script";
    },
    endpoints: async () => (await tryRoles(config, dir)) ?? "all answer",
  };
  if (agent) {
    checks.agent = async () =>
      (await import("../harness/command/check.ts")).checkAgent(environment, {
        agent,
        harness,
        secrets: secretsOf(config),
      });
  }
  if (queue) {
    checks.queue = async () => {
      const census = await (await import("./queue/open.ts")).checkQueue(config, environment);
      return [`workers that can run its episodes: ${census?.workers}`, ...(census?.unlike ?? [])].join("; ");
    };
  }
  return checks;
}

/** Throws an InputError where a run would refuse its config, tasks or harness. Any later fault is among `problems`. */
export async function dryRun(config: Config, dir: string): Promise<Plan> {
  const inputs = await checkCampaign(config, dir);
  const { environment, harness, sizes } = inputs;
  try {
    const [checks, problems]: [Plan["checks"], string[]] = [{}, []];
    for (const [name, check] of Object.entries(checksOf(config, resolve(dir), inputs))) {
      try {
        checks[name] = await check();
      } catch (error) {
        problems.push(`${name}: ${redact(messageOf(error), secretsOf(config))}`);
      }
    }
    const { seconds, ...leastPerCycle } = leastSpend(config, inputs.usable).later;
    const outlook =
      (await readManifest(dir)) && (await withCampaign(dir, (buffer) => outlookOf(buffer, config)));
    const refused = environment.refused ?? [];
    return {
      config,
      harnessVersion: harness.version,
      tasks: sizes,
      refused,
      checks,
      problems,
      leastPerCycle,
      ...outlook,
    };
  } finally {
    await environment.close?.();
  }
}
