/** What must hold before the user's program is started. */
import { existsSync } from "node:fs";
import PQueue from "p-queue";
import { InputError } from "../../core/errors.ts";
import { redact } from "../../core/secrets.ts";
import { keysAmong, valuesOf } from "../../core/variables.ts";
import type { EpisodeSettings } from "../run.ts";
import type { AgentSettings } from "./settings.ts";
import { checkUsable } from "./usable.ts";

const queues = new WeakMap<AgentSettings, PQueue>();

/** All the episodes of one agent share its slots, also those of candidates that race. */
export function inSlot<T>(agent: AgentSettings | undefined, work: () => Promise<T>): Promise<T> {
  if (!agent) return work();
  const queue = queues.get(agent) ?? new PQueue({ concurrency: agent.concurrency });
  queues.set(agent, queue);
  return queue.add(work);
}

/** The settings, with the program's own keys among the secrets. */
export function admitted(settings: EpisodeSettings, { env, cwd }: AgentSettings): EpisodeSettings {
  const { harness, secrets = [] } = settings;
  checkUsable(harness);
  if (cwd && !existsSync(cwd)) throw new InputError(`agent.cwd: there is no folder ${cwd}.`);
  const values = valuesOf(env, "agent.env");
  const key = env.find((_, i) => redact(values[i], secrets) !== values[i]);
  if (key)
    throw new InputError(
      `agent.env: ${key} holds a key that the campaign uses, which the agent must not have.`,
    );
  return { ...settings, secrets: [...secrets, ...keysAmong(env)] };
}
