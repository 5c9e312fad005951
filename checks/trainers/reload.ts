/** Run by reload.sh. The base model often says No where Yes is rewarded; the reloaded one must say so less. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { writeWhole } from "../../core/files.ts";
import { Config, ReplayBuffer, runCampaign } from "../../index.ts";

const { WORK = "", PORT, BASE_MODEL, PYTHON = "python3" } = process.env;
const splits = Object.entries({ train: 6, validation: 5, test: 4 }).flatMap(([split, size]) =>
  new Array<string>(size).fill(split),
);
await writeWhole(
  join(WORK, "tasks.csv"),
  `prompt,answer,split\n${splits.map((split, i) => `Is ${i + 11} small?,Yes,${split}\n`).join("")}`,
);
await writeWhole(join(WORK, "harness", "system.md"), "Say Yes or No.");
const config = Config.parse({
  tasks: { file: join(WORK, "tasks.csv") },
  harness: join(WORK, "harness"),
  policy: {
    provider: "openai",
    baseUrl: `http://127.0.0.1:${PORT}/v1`,
    model: BASE_MODEL,
    tools: "text",
    concurrency: 1,
  },
  mode: "model-only",
  cycles: 1,
  rollout: { maxTokens: 1, evalTemperature: 1 },
  collect: { tasks: 6, samples: 6 },
  gate: { repeats: 1 },
  train: {
    groupsPerStep: 2,
    command: { run: [PYTHON, "integrations/trl_trainer.py"], reload: ["checks/trainers/serve.sh"] },
  },
});
const dir = join(WORK, "campaign");
const [, { modelVersion, modelNote }] = await runCampaign(config, { dir });
const buffer = await ReplayBuffer.open(dir);
const [{ mismatch }] = await buffer.query<{ mismatch: number }>("SELECT mismatch FROM updates");
const chances = await buffer.query<{ model_version: string; yes: number }>(
  "SELECT model_version, avg(exp(logprobs[1])) AS yes FROM turns WHERE text = 'Yes' GROUP BY ALL ORDER BY ALL",
);
await buffer.close();
console.log(`${modelNote}; trainer and server differ by ${mismatch.toExponential(1)} in log-prob`, chances);
assert.deepEqual(
  chances.map((row) => row.model_version),
  ["base", modelVersion],
);
assert.ok(chances[1].yes > chances[0].yes + 0.1);
console.log("reload: 1 passed, 0 failed");
