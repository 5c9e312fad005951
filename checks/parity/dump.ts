/**
 * Samples groups from a model, and writes what coevo computes for them to OUT, for compare.py:
 * token ids, sampler and trainer log-probs, the adapter, the loss and its gradient.
 *
 *   tsx checks/parity/dump.ts MODEL OUT
 */
import { join } from "node:path";
import { writeFolder, writeWhole } from "../../core/files.ts";
import { randomOf } from "../../core/random.ts";
import type { Constraint, Message, Trajectory, Turn } from "../../core/types.ts";
import { gradientOf } from "../../grpo/gradient.ts";
import type { Episode } from "../../grpo/groups.ts";
import { pack, sequencesOf } from "../../grpo/packing.ts";
import { TrainSettings } from "../../grpo/settings.ts";
import { adapterFiles, freshAdapter } from "../../models/embedded/adapter.ts";
import { EmbeddedModel } from "../../models/embedded/embedded.ts";
import { encodeSafetensors } from "../../models/embedded/safetensors.ts";

const [name, out] = process.argv.slice(2);
const model = await EmbeddedModel.load(name);
const { architecture } = model.base;
const random = randomOf("parity");
const adapter = freshAdapter(architecture, 8, 12, 0);
for (const [key, { data }] of adapter.weights) {
  if (key.includes("lora_B")) data.set(data.map(() => 0.04 * (random() - 0.5)));
}
const policy = model.serve("adapted", adapter);

const system: Message = {
  role: "system",
  content: "Answer briefly.\n\n  Keep  your spaces, 12345 and émojis 🙂.",
};
const chats: Message[][] = [
  [system, { role: "user", content: "Name a fruit." }],
  [system, { role: "user", content: "你好! What's 3.14 × 2?\n\tDon't round." }],
  [{ role: "user", content: "Pick a colour." }],
];
const colours: Constraint = { choices: ["red", "dark red", "dark green", "blue sky"], prefixes: ["I think"] };

async function episodeOf(chat: Message[], index: number): Promise<Episode> {
  const turns: Turn[] = [];
  let messages = chat;
  for (const constraint of [null, colours]) {
    const request = { messages, constraint, temperature: index % 2 ? 0.6 : 1 };
    const reply = await policy.generate({ ...request, maxTokens: 10, seed: 2 * index + turns.length });
    turns.push({ ...request, ...reply, sampled: true, toolCalls: [] });
    messages = [
      ...messages,
      { role: "assistant", content: reply.text },
      { role: "user", content: "And a colour?" },
    ];
  }
  return { trajectory: { turns } as Trajectory, advantage: 2 * random() - 1 };
}

const episodes = await Promise.all(
  chats.flatMap((chat, i) => [0, 1, 2].map((k) => episodeOf(chat, 3 * i + k))),
);
const sequences = episodes.flatMap((episode) => sequencesOf(episode, model.tokenizer));
const sampled = new Map(sequences.flatMap(({ terms }) => terms.map((term) => [term, term.behaviourLogprob])));
const settings = TrainSettings.parse({});

const fresh = pack(sequences, 4096, architecture);
const { logprobs } = await gradientOf(model, adapter, fresh, settings);
const gaps = fresh
  .flatMap(({ terms }) => terms)
  .map((term, i) => Math.abs(logprobs[i] - term.behaviourLogprob));

// Stale behaviour log-probs make the clip bite on both sides.
for (const term of sampled.keys()) term.behaviourLogprob += 0.8 * (random() - 0.5);
// Small packs, so that the gradient also crosses from one to another.
const packed = await gradientOf(model, adapter, pack(sequences, 100, architecture), settings);
const alone = sequences.flatMap((sequence) => pack([sequence], 4096, architecture));
const unpacked = await gradientOf(model, adapter, alone, settings);

await writeFolder(join(out, "adapter"), adapterFiles(adapter, name, architecture));
for (const [file, { gradients }] of Object.entries({ packed, unpacked })) {
  const named = [...adapter.weights].map(
    ([key, { shape }], i) => [key, { shape, data: gradients[i] }] as const,
  );
  await writeWhole(join(out, `${file}.safetensors`), encodeSafetensors(new Map(named)));
}
const dump = {
  loss: packed.loss,
  firstStepGap: Math.max(...gaps),
  chats: episodes.flatMap(({ trajectory }) =>
    trajectory.turns.map(({ messages, promptIds }) => ({ messages, ids: [...(promptIds ?? [])] })),
  ),
  sequences: sequences.map(({ ids, terms }) => ({
    ids,
    terms: terms.map((term) => ({
      ...term,
      sampled: sampled.get(term),
      episode: episodes.indexOf(term.episode),
      advantage: term.episode.advantage,
    })),
  })),
};
await writeWhole(join(out, "dump.json"), JSON.stringify(dump));
