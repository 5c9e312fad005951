/** A trial folder of a Harbor job: result.json, and ATIF files in agent/. */
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import { at, type JsonRecord, jsonRecords } from "../../core/json-records.ts";
import { readAtif } from "./atif.ts";
import * as run from "./run.ts";

const schema = z.object({
  task_name: z.string(),
  source: z.string().nullish(),
  task_checksum: z.string().nullish(),
  agent_info: z
    .object({
      name: z.string(),
      version: z.string().nullish(),
      model_info: z.object({ name: z.string() }).nullish(),
    })
    .nullish(),
  verifier_result: z.object({ rewards: z.record(z.string(), run.reward).nullish() }).nullish(),
  exception_info: z.unknown().optional(),
});

async function recordIn(name: string): Promise<(JsonRecord & { path: string }) | null> {
  const path = [name, `${name}.gz`].find(existsSync);
  if (path) for await (const record of jsonRecords(path)) return { ...record, path };
  return null;
}

/** A trial that is still running has its config, and no result yet. */
export async function trialState(folder: string): Promise<"finished" | "running" | null> {
  const result = await recordIn(join(folder, "result.json"));
  if (result) return "task_name" in result.value ? "finished" : null;
  return existsSync(join(folder, "agent")) && existsSync(join(folder, "config.json")) ? "running" : null;
}

/** `identity` is what tells this trial from any other. */
export async function readTrial(folder: string): Promise<{ run: run.Run; identity: unknown }> {
  const stored = (await recordIn(join(folder, "result.json"))) as JsonRecord & { path: string };
  const result = at(stored.path, stored.line, () => schema.parse(stored.value));
  const parts: run.Run[] = [];
  const names = new Set(["trajectory.json"]);
  for (const name of names) {
    const record = await recordIn(join(folder, "agent", name));
    if (!record) break;
    parts.push(at(record.path, record.line, () => readAtif(record.value, parts.length > 0)));
    const next = record.value.continued_trajectory_ref;
    if (typeof next === "string") names.add(basename(next));
  }
  const rewards = result.verifier_result?.rewards ?? {};
  const values = Object.values(rewards);
  const reward = rewards.reward ?? (values.length === 1 ? values[0] : null);
  const problem = result.exception_info ?? (values.length > 1 ? rewards : null);
  const agent = result.agent_info;
  return {
    identity: stored.value.id ?? [basename(folder), stored.value, parts],
    run: {
      task: result.task_name,
      // A task run outside any dataset is known by its content.
      scope: ["harbor", result.source ?? result.task_checksum?.slice(0, 8)].filter(Boolean).join("/"),
      prompt: parts[0]?.prompt ?? "",
      turns: parts.flatMap(({ turns }) => turns),
      closing: parts.at(-1)?.closing,
      reward,
      status: !result.exception_info ? "completed" : reward == null ? "error" : "interrupted",
      feedback: problem ? JSON.stringify(problem) : null,
      harness: agent ? [agent.name, agent.version].filter(Boolean).join("@") : parts[0]?.harness,
      model: agent?.model_info?.name ?? parts[0]?.model,
    },
  };
}
