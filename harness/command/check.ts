/** The dry run of the user's own agent: one episode of a train task, with a reply that costs no model call. */
import { InputError } from "../../core/errors.ts";
import { type Environment, tasksOf } from "../../tasks/environment.ts";
import { linesOnlyIn } from "../diff.ts";
import { attempt } from "../episode.ts";
import { reciter } from "../reciter.ts";
import type { HarnessSet } from "../variants.ts";
import type { AgentSettings } from "./settings.ts";

const [MAX_TURNS, MAX_SECONDS] = [4, 120];

/** Throws unless the program reaches the endpoint. Gives a line on what it did there. */
export async function checkAgent(
  environment: Environment,
  options: { agent: AgentSettings; harness: HarnessSet; secrets?: string[] },
): Promise<string> {
  const { agent, secrets } = options;
  const [task] = tasksOf(environment, "train");
  const harness = options.harness.pick(task.prompt);
  const model = reciter([{ text: "OK" }]);
  const { outcome, trouble } = await attempt(environment, {
    agent: { ...agent, timeout: Math.min(agent.timeout, MAX_SECONDS) },
    harness,
    model,
    models: Object.fromEntries(harness.models.map((name) => [name, model])),
    task,
    seed: 0,
    temperature: 1,
    maxTokens: 1,
    maxTurns: MAX_TURNS,
    secrets,
  });
  const { turns, status, feedback } = outcome;
  if (turns.length === 0) throw new InputError(`agent.command, on ${task.id}: ${trouble}`);
  const sent = turns.flatMap(({ messages }) => messages.map(({ content }) => content)).join("\n");
  const lines = linesOnlyIn(harness.system);
  const isUnread = lines.length > 0 && !lines.some((line) => sent.includes(line));
  return [
    `${agent.command[0]} reached the endpoint`,
    isUnread && "no line of system.md was in its requests, so edits of it may do nothing",
    status === "error" && `after the canned reply "OK": ${feedback?.replace(/\s+/g, " ").slice(0, 300)}`,
  ]
    .filter(Boolean)
    .join("; ");
}
