/** Runs a harness in your own program, on a prompt that nothing scores. */

import type { z } from "zod";
import { relativeTo } from "../core/paths.ts";
import type { Status, Turn } from "../core/types.ts";
import type { Model } from "../models/model.ts";
import type { Session } from "../tasks/environment.ts";
import { toolbox } from "../tasks/tools.ts";
import { AgentSettings } from "./command/settings.ts";
import { runEpisode } from "./episode.ts";
import type { HarnessSet } from "./variants.ts";

export interface AgentOptions {
  harness: HarnessSet;
  model: Model;
  prompt: string;
  /** Their descriptions, and a function that runs a call. */
  tools?: Pick<Session, "tools" | "call">;
  /** Your own program, in place of our loop, as in the config. */
  agent?: z.input<typeof AgentSettings>;
  /** For the harness's sub-agents and routes. */
  models?: Record<string, Model>;
  temperature?: number;
  maxTokens?: number;
  maxTurns?: number;
  seed?: number;
}

export interface AgentResult {
  /** Null if a tool ended the episode, or a limit did. */
  answer: string | null;
  status: Status;
  turns: Turn[];
}

/** Throws if the model is down, or a processor or tool fails. */
export async function runAgent(options: AgentOptions): Promise<AgentResult> {
  const {
    prompt,
    model,
    models,
    tools = toolbox([]),
    temperature = 0,
    maxTokens = 4096,
    maxTurns = 20,
    seed = 0,
  } = options;
  const task = { id: "", prompt, split: "test" as const };
  let answer: string | null = null;
  const session: Session = {
    tools: tools.tools,
    call: (name, args) => tools.call(name, args),
    verify(reply) {
      answer = reply;
      return { reward: 0, success: false };
    },
  };
  const agent = options.agent && relativeTo(process.cwd(), () => AgentSettings.parse(options.agent));
  const harness = options.harness.pick(prompt);
  const { status, feedback, turns } = await runEpisode(
    { tasks: [task], fingerprint: "", start: () => session },
    { harness, agent, model, models, task, temperature, maxTokens, maxTurns, seed },
  );
  if (status === "error") throw new Error(feedback as string);
  return { answer, status, turns };
}
