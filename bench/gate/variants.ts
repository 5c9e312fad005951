/**
 * Two task families that need opposite behaviour, in whole campaigns with the built-in evolver. For the
 * simulated policy, constrained answers help one family and hurt the other; demonstrations do the reverse.
 *
 *   tsx bench/gate/variants.ts [SEEDS=10] [FIRST_SEED=0]
 */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { writeWhole } from "../../core/files.ts";
import { randomOf, shuffled } from "../../core/random.ts";
import { meanOf } from "../../harness/gate/paired-test.ts";
import type { ModelRequest } from "../../models/model.ts";
import { runCampaign } from "../../pipeline/campaign.ts";
import { renderTable } from "../../pipeline/cli/table.ts";
import { Config } from "../../pipeline/config.ts";
import type { Policy } from "../../pipeline/policy.ts";
import { replyOf } from "./world.ts";

const [count = 10, firstSeed = 0] = process.argv.slice(2).map(Number);
const SHIFT = 0.25;
const ANSWERS = ["yes", "no"];
const SHARED = "please check whether the latest is correct for us today".split(" ");
const OWN = ["invoice refund ledger tax payment balance", "server deploy branch log build cache"].map(
  (words) => words.split(" "),
);

/** A prompt has words of its family and common ones, and ends with its number, which fixes family and answer. */
function tasksOf(seed: number): string {
  const random = randomOf("families", seed);
  return Array.from({ length: 700 }, (_, i) => {
    const words = [...shuffled(OWN[i % 2], random).slice(0, 3), ...shuffled(SHARED, random).slice(0, 4)];
    const split = i < 200 ? "train" : i < 300 ? "validation" : "test";
    return JSON.stringify({
      prompt: `${shuffled(words, random).join(" ")} ${i}`,
      answer: ANSWERS[(i >> 1) % 2],
      split,
    });
  }).join("\n");
}

function answer({ messages, constraint, seed }: ModelRequest): string {
  const task = Number(messages[messages.length - 1].content.split(" ").at(-1));
  const lean = Number(constraint !== null) - Number(messages.length > 2);
  const rate = 0.5 + SHIFT * (task % 2 ? -lean : lean);
  return ANSWERS[((task >> 1) + Number(randomOf(seed, messages, constraint)() >= rate)) % 2];
}

const policy: Policy = {
  tokenizer: null,
  serve: async (version) => ({
    version,
    tokenizer: null,
    generate: async (request) => replyOf(answer(request)),
  }),
  update: () => Promise.reject(new Error("A harness-only campaign does not train.")),
};

async function curveOf(seed: number, variants: number): Promise<number[]> {
  const root = await mkdtemp(join(tmpdir(), "coevo-variants-"));
  try {
    await writeWhole(join(root, "tasks.jsonl"), tasksOf(seed));
    await writeWhole(join(root, "harness", "system.md"), "Answer.");
    const config = Config.parse({
      tasks: { file: join(root, "tasks.jsonl") },
      harness: join(root, "harness"),
      mode: "harness-only",
      cycles: 5,
      seed,
      rollout: { evalTemperature: 1 },
      collect: { samples: 2 },
      gate: { variants },
    });
    const cycles = await runCampaign(config, { dir: join(root, "campaign"), policy });
    return cycles.map(({ testSuccess }) => testSuccess as number);
  } finally {
    await rm(root, { recursive: true });
  }
}

const rows: Record<string, unknown>[] = [];
for (const variants of [1, 2]) {
  const curves: number[][] = [];
  for (let seed = firstSeed; seed < firstSeed + count; seed++) curves.push(await curveOf(seed, variants));
  const means = curves[0].map((_, cycle) => [
    `cycle ${cycle}`,
    (100 * meanOf(curves.map((curve) => curve[cycle]))).toFixed(1),
  ]);
  rows.push({ variants, ...Object.fromEntries(means) });
}
console.log(renderTable(rows));
