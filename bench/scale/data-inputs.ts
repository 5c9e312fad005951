/** Synthetic campaigns and files to import, each of any size. */
import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { withBuffer } from "../../buffer/buffer.ts";
import { writeFolder, writeWhole } from "../../core/files.ts";
import type { Trajectory } from "../../core/types.ts";
import { readHarnessSet } from "../../harness/variants.ts";
import { saveHarness } from "../../pipeline/harnesses.ts";
import { CYCLE, episodeOf, trajectoryOf, turnOf } from "../../tests/buffer/samples.ts";
import { writeCampaign } from "../../tests/report/world.ts";

/** A campaign of `cycles` small cycles, whose last also has `count` episodes, two a task. Gives its folder. */
export async function campaignOf(
  dir: string,
  cycles: number,
  count = 0,
  episode: (id: string) => Trajectory = (id) => episodeOf(id, 1),
): Promise<string> {
  await writeCampaign(dir, { text: "x", cycles });
  await writeFolder(join(dir, "seed"), { "system.md": "Answer." });
  const harness = await readHarnessSet(join(dir, "seed"));
  await saveHarness(dir, harness);
  async function* episodes(): AsyncGenerator<Trajectory> {
    for (let n = 0; n < count; n++)
      yield { ...episode(`e${n}`), taskId: `task-${n >> 1}`, reward: n % 2, cycle: cycles };
  }
  await withBuffer(dir, async (buffer) => {
    await buffer.appendAll(episodes());
    await buffer.record("cycles", [{ ...CYCLE, cycle: cycles, harnessVersion: harness.version }]);
  });
  return dir;
}

export function longPrompt(id: string, tokens: number): Trajectory {
  const promptIds = new Int32Array(tokens).map(() => 50_000 ** Math.random());
  const prompt = promptIds.join(" ");
  const turn = turnOf({ messages: [{ role: "user", content: prompt }], promptIds, promptTokens: tokens });
  return trajectoryOf(id, { prompt, turns: [turn] });
}

const { turns } = episodeOf("import", 50);
const said = turns[49].messages.map(({ role, content }) => ({ role, content }));
const tokensAt = (at: number, prompt: string, completion: string, logprobs: string): object => {
  const turn = said[at].role === "assistant" && turns[at / 2 - 1];
  return turn
    ? {
        [prompt]: Array.from(turn.promptIds ?? []),
        [completion]: Array.from(turn.completionIds ?? []),
        [logprobs]: Array.from(turn.logprobs ?? []),
      }
    : {};
};
const atif = {
  schema_version: "ATIF-v1.8",
  agent: { name: "agent-NUMBER" },
  steps: said.map(({ role, content }, at) => ({
    source: role === "assistant" ? "agent" : "user",
    message: content,
    metrics: tokensAt(at, "prompt_token_ids", "completion_token_ids", "logprobs"),
  })),
};

/** An episode of 50 turns in each format. NUMBER tells the copies apart. */
export const RECORDS: Record<string, object> = {
  messages: { task_id: "NUMBER", reward: 1, messages: said },
  "tau-bench": { task_id: "NUMBER", reward: 1, traj: said },
  "swe-agent": { history: said, trajectory: [{ action: "NUMBER" }] },
  "nemo-gym": {
    instance_id: "task-NUMBER",
    reward: 1,
    responses_create_params: { input: said.slice(0, 2) },
    response: {
      output: said
        .map((message, at) => ({
          ...message,
          ...tokensAt(at, "prompt_token_ids", "generation_token_ids", "generation_log_probs"),
        }))
        .slice(2),
    },
  },
  atif,
  harbor: { ...atif, steps: atif.steps.map(({ metrics, ...step }) => step) },
};

/** One file, or for Harbor a job's folder. */
export async function writeRecords(path: string, format: string, megabytes: number): Promise<string> {
  const text = `${JSON.stringify(RECORDS[format])}\n`;
  function* lines(): Generator<string> {
    for (let n = 0; n * text.length < megabytes * 1e6; n++) yield text.replace("NUMBER", String(n));
  }
  if (format !== "harbor") await pipeline(lines, createWriteStream(path));
  else {
    let n = 0;
    for (const line of lines()) {
      await writeWhole(join(path, `${++n}/result.json`), JSON.stringify({ id: n, task_name: `task-${n}` }));
      await writeWhole(join(path, `${n}/agent/trajectory.json`), line);
    }
  }
  return path;
}
