/**
 * One cycle on the real default model, three times: with the in-process trainer, with the TRL trainer, and
 * with that under `accelerate launch` on two processes. Their updates must agree. DIR keeps the first campaign.
 *
 *   PYTHON=python-with-trl tsx checks/trainers/update.ts DIR
 */
import { join, resolve } from "node:path";
import { readSafetensors } from "../../models/embedded/safetensors.ts";
import { runCampaign } from "../../pipeline/campaign.ts";
import { loadConfig } from "../../pipeline/config.ts";

const root = resolve(process.argv[2]);
const python = process.env.PYTHON ?? "python3";
const script = join(import.meta.dirname, "../../integrations/trl_trainer.py");
const SMALL = [
  "cycles=1",
  "tasks={suite: errands, seed: 100, train: 40, validation: 5, test: 2}",
  "collect={tasks: 6, samples: 4}",
  "evolve.candidates=1",
  "gate={rule: ship-then-roll-back}",
  "rollout={maxTokens: 12, maxTurns: 2}",
  "train={groups: 4, groupsPerStep: 1, kl: 0.05}",
];
const TRAINERS = {
  trl: [python, script],
  accelerate: [python, "-m", "accelerate.commands.launch", "--num_processes=2", "--multi_gpu", script],
};

/** The update as one vector: B starts at zero, and has moved by all that the steps did to it. */
async function updateOf(name: string, run: string[] | null): Promise<number[]> {
  const command = run ? [`train.command={run: ${JSON.stringify(run)}}`] : [];
  const config = await loadConfig(join(import.meta.dirname, "../../configs/demo.yaml"), [
    ...SMALL,
    ...command,
  ]);
  const [, { modelVersion, modelNote }] = await runCampaign(config, { dir: join(root, name) });
  console.log(`${name}: ${modelNote}`);
  const weights = await readSafetensors(
    join(root, name, "models", modelVersion, "adapter_model.safetensors"),
  );
  return [...weights.keys()]
    .filter((key) => key.includes("lora_B"))
    .sort()
    .flatMap((key) => [...(weights.get(key)?.data ?? [])]);
}

const lengthOf = (values: number[]): number => Math.sqrt(values.reduce((sum, value) => sum + value ** 2, 0));
const ours = await updateOf("in-process", null);
let failed = 0;
for (const [name, run] of Object.entries(TRAINERS)) {
  const theirs = await updateOf(name, run);
  const error = lengthOf(theirs.map((value, i) => value - ours[i])) / lengthOf(ours);
  console.log(
    `${name}: the update differs from the in-process one by ${error.toExponential(1)} of its length`,
  );
  failed += Number(!(error < 0.01));
}
console.log(`update: ${Object.keys(TRAINERS).length - failed} passed, ${failed} failed`);
process.exitCode = failed;
