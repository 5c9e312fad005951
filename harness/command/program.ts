/** Runs the user's own agent for one episode. It has the user's rights: this is no sandbox. */

import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { runProgram } from "../../core/process.ts";
import { redact } from "../../core/secrets.ts";
import { variablesOf } from "../../core/variables.ts";
import { scratchFolder } from "../../core/watchdog.ts";
import { clip } from "../aegis/meta/budget.ts";
import type { Ending, Run } from "../run.ts";
import { MODEL } from "./api.ts";
import { Conversation } from "./conversation.ts";
import { type Endpoint, openEndpoint } from "./endpoint.ts";
import { pagesShown, writeCopy } from "./folder.ts";
import type { AgentSettings } from "./settings.ts";

const [MAX_ANSWER_CHARACTERS, SHOWN_ERRORS] = [4_000_000, 2000];

function environmentOf({ settings }: Run, agent: AgentSettings, { url, token }: Endpoint, folder: string) {
  const direct = ["127.0.0.1", process.env.NO_PROXY ?? process.env.no_proxy].filter(Boolean).join();
  return {
    ...variablesOf(agent.env),
    NO_PROXY: direct,
    no_proxy: direct,
    OPENAI_BASE_URL: url,
    OPENAI_API_BASE: url,
    OPENAI_API_KEY: token,
    OPENAI_MODEL: MODEL,
    // OpenAI's Agents SDKs would send each episode to OpenAI.
    OPENAI_AGENTS_DISABLE_TRACING: "true",
    COEVO_HARNESS: folder,
    COEVO_TASK_ID: settings.task.id,
    COEVO_SEED: String(settings.seed),
  };
}

async function converse(conversation: Conversation, agent: AgentSettings, root: string): Promise<Ending> {
  const { run, prompt, signal } = conversation;
  const [folder, work] = [join(root, "harness"), join(root, "work")];
  await Promise.all([writeCopy(folder, run.settings.harness, run.settings.task), mkdir(work)]);
  const endpoint = await openEndpoint(conversation);
  const { timedOut, exitCode, errors, output } = await runProgram(agent.command, {
    cwd: agent.cwd ?? work,
    env: environmentOf(run, agent, endpoint, folder),
    input: prompt,
    timeout: agent.timeout,
    capture: MAX_ANSWER_CHARACTERS,
    signal,
  }).finally(endpoint.close);
  await conversation.settle();
  run.effects.push(...pagesShown(run.settings.harness, prompt, run.turns));

  const { failure, ending, overflowed, last } = conversation;
  if (failure) throw failure.error;
  if (ending) return ending;
  if (run.done) return { status: "completed", answer: null };
  if (exitCode !== 0 && overflowed) return { status: "context_overflow", answer: null };
  const hidden = [endpoint.token, ...(run.settings.secrets ?? [])];
  const details = [endpoint.refusal && `Its last refused request: ${endpoint.refusal}`, errors.trim()]
    .map((text) => (text ? `\n${clip(redact(text, hidden), SHOWN_ERRORS)}` : ""))
    .join("");
  if (timedOut) throw new Error(`The agent was stopped after ${agent.timeout} s.${details}`);
  if (exitCode !== 0) {
    const hint = errors.includes(work)
      ? "\nIt starts in an empty folder: name its files ./NAME, or set agent.cwd."
      : "";
    throw new Error(`The agent ended with code ${exitCode ?? "none"}.${details}${hint}`);
  }
  // Whatever it made of that, its reward would say nothing of the harness or the model.
  if (endpoint.unserved) throw new Error(`The agent ended on a call that coevo cannot serve.${details}`);
  if (agent.answer === "stdout" && output.length === MAX_ANSWER_CHARACTERS)
    throw new Error(`The agent printed ${MAX_ANSWER_CHARACTERS} characters or more as its answer.`);
  const answer = agent.answer === "stdout" ? redact(output, hidden).trim() : (last?.content ?? null);
  const idle = last ? undefined : `The agent called no model at OPENAI_BASE_URL.${details}`;
  return { status: last?.cutOff ? "truncated" : "completed", answer, idle };
}

export async function runOwnAgent(run: Run, prompt: string, agent: AgentSettings): Promise<Ending> {
  const root = scratchFolder("agent");
  try {
    return await converse(new Conversation(run, prompt), agent, root);
  } finally {
    // What the program left there that we may not delete is no reason to lose its episode.
    await rm(root, { recursive: true, force: true, maxRetries: 2 }).catch(() => {});
  }
}
