/** Forked by agree.ts, since a process has one backend. Sends back what `BACKEND` computes for `MODEL`. */
import { join } from "node:path";
import * as tf from "@tensorflow/tfjs-core";
import { sendMessage } from "execa";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { writeFolder } from "../../core/files.ts";
import { randomOf } from "../../core/random.ts";
import type { Message, Trajectory, Turn } from "../../core/types.ts";
import { gradientOf } from "../../grpo/gradient.ts";
import type { Episode } from "../../grpo/groups.ts";
import { pack, sequencesOf } from "../../grpo/packing.ts";
import { TrainSettings } from "../../grpo/settings.ts";
import { freshAdapter } from "../../models/embedded/adapter.ts";
import { EmbeddedModel } from "../../models/embedded/embedded.ts";
import { runCampaign } from "../../pipeline/campaign.ts";
import { Config } from "../../pipeline/config.ts";
import { colourRows } from "../../tests/support/scripted.ts";
import { tinyFiles } from "../../tests/support/tiny-model.ts";

const [backend, name, dir] = process.argv.slice(2) as ["onnx" | "tfjs-node", string, string];
const COLOURS = ["red", "green", "blue"];

/** Episodes of a free turn and a constrained one, under an adapter that is not zero, and their gradient. */
async function onModel() {
  const model = await EmbeddedModel.load(name, { backend });
  const { architecture } = model.base;
  const random = randomOf("backends");
  const adapter = freshAdapter(architecture, 8, 12, 0);
  for (const { data } of adapter.weights.values()) data.set(data.map((x) => x + 0.04 * (random() - 0.5)));
  const policy = model.serve("adapted", adapter);

  async function episodeOf(advantage: number, seed: number): Promise<Episode> {
    const turns: Turn[] = [];
    let messages: Message[] = [
      { role: "system", content: "Answer briefly." },
      { role: "user", content: "Name a fruit." },
    ];
    for (const constraint of [null, { choices: COLOURS, prefixes: [] }]) {
      const request = { messages, constraint, temperature: seed % 2 ? 0.6 : 1 };
      const reply = await policy.generate({ ...request, maxTokens: 8, seed: 2 * seed + turns.length });
      turns.push({ ...request, ...reply, sampled: true, toolCalls: [] });
      messages = [
        ...messages,
        { role: "assistant", content: reply.text },
        { role: "user", content: "A colour?" },
      ];
    }
    return { trajectory: { turns } as Trajectory, advantage };
  }

  const episodes = await Promise.all([1, -0.5, 0.3, -0.8].map(episodeOf));
  const turns = episodes.flatMap(({ trajectory }) => trajectory.turns);
  const sequences = episodes.flatMap((episode) => sequencesOf(episode, model.tokenizer));
  // With these, every term of the loss runs.
  const settings = TrainSettings.parse({ kl: 0.1, entropy: 0.01 });
  const { gradients, logprobs } = await gradientOf(
    model,
    adapter,
    pack(sequences, 4096, architecture),
    settings,
  );
  return {
    tokens: turns.flatMap(({ completionIds }) => [...(completionIds ?? [])]),
    sampled: turns.flatMap(({ logprobs }) => [...(logprobs ?? [])]),
    trained: logprobs,
    gradient: gradients.flatMap((gradient) => [...gradient]),
  };
}

/** One cycle that trains a small model, with the backend named in its config. */
async function onCampaign() {
  await writeFolder(dir, {
    ...tinyFiles(),
    "tasks.jsonl": colourRows(8)
      .map(([prompt, answer, split]) => JSON.stringify({ prompt, answer, split }))
      .join("\n"),
    "harness/system.md": "Answer.",
    "harness/processors/constrain-answer.yaml": JSON.stringify({ choices: COLOURS }),
  });
  const config = Config.parse({
    tasks: { file: join(dir, "tasks.jsonl") },
    harness: join(dir, "harness"),
    policy: { provider: "embedded", model: dir, backend },
    mode: "model-only",
    cycles: 1,
    collect: { tasks: 8, samples: 4 },
  });
  const campaign = join(dir, `campaign-${backend}`);
  const [, { modelVersion }] = await runCampaign(config, { dir: campaign });
  const buffer = await ReplayBuffer.open(campaign);
  const [measured] = await buffer.query<{ replies: string[]; logprobs: number[] }>(
    `SELECT list(text ORDER BY task_id) AS replies, flatten(list(logprobs ORDER BY task_id)) AS logprobs
     FROM turns WHERE cycle = 1 AND origin = 'measure'`,
  );
  await buffer.close();
  return { ...measured, modelVersion, backend: tf.getBackend() };
}

const result = { campaign: await onCampaign(), model: await onModel(), backend: tf.getBackend() };
export type Computed = typeof result;
await sendMessage(result);
