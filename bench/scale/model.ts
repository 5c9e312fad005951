/**
 * CPU time and peak memory of the embedded model's sampling and of an update, on a small input and a larger one.
 * Usage: npx tsx bench/scale/model.ts [LARGER MODEL]
 */
import { execaNode, sendMessage } from "execa";
import { randomOf } from "../../core/random.ts";
import type { Message, Trajectory, Turn } from "../../core/types.ts";
import type { Episode } from "../../grpo/groups.ts";
import { TrainSettings } from "../../grpo/settings.ts";
import { train } from "../../grpo/trainer.ts";
import { freshAdapter } from "../../models/embedded/adapter.ts";
import { EmbeddedModel } from "../../models/embedded/embedded.ts";
import { renderTable } from "../../pipeline/cli/table.ts";

const SMALL = { model: "HuggingFaceTB/SmolLM2-135M-Instruct", words: 100, turns: 1, samples: 8 };
const WORDS = "the order was sent to a shop in town and we paid for it on time".split(" ");

async function measure({ model: name, words, turns, samples }: typeof SMALL): Promise<object> {
  const model = await EmbeddedModel.load(name);
  const random = randomOf("scale");
  const text = (count: number): string =>
    Array.from({ length: count }, () => WORDS[Math.floor(random() * WORDS.length)]).join(" ");
  const [system, policy] = [text(words), model.serve("base", null)];

  async function episodeOf(seed: number): Promise<Episode> {
    const messages: Message[] = [{ role: "system", content: system }];
    const done: Turn[] = [];
    while (done.length < turns) {
      messages.push({ role: "user", content: text(30) });
      const request = { messages: [...messages], constraint: null, temperature: 1 };
      const reply = await policy.generate({ ...request, maxTokens: 8, seed: 100 * seed + done.length });
      done.push({ ...request, ...reply, sampled: true, toolCalls: [] });
      messages.push({ role: "assistant", content: reply.text });
    }
    return { trajectory: { turns: done, modelVersion: "base" } as Trajectory, advantage: seed % 2 ? 1 : -1 };
  }

  const seconds = (): number => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
  const loaded = seconds();
  const episodes = await Promise.all(Array.from({ length: samples }, (_, seed) => episodeOf(seed)));
  const sampled = seconds();
  const settings = { ...TrainSettings.parse({}), seed: 0, cycle: 1 };
  const adapter = freshAdapter(model.base.architecture, settings.rank, settings.layers, 0);
  const checkpoint = { version: "base", adapter, optimizer: new Map() };
  const { tokens } = await train(model, checkpoint, [{ id: "all", episodes }], settings, () => {});
  return {
    "distinct tokens": tokens,
    "sampling, s": (sampled - loaded).toFixed(1),
    "update, s": (seconds() - sampled).toFixed(1),
    "peak, MB": process.resourceUsage().maxRSS >> 10,
  };
}

if (process.send) {
  await sendMessage(await measure(JSON.parse(process.argv[2])));
} else {
  const larger = process.argv[2] ?? "HuggingFaceTB/SmolLM2-360M-Instruct";
  const cases: Record<string, Partial<typeof SMALL>> = {
    "a prompt of 600 words": { words: 600 },
    "a prompt of 6,000 words": { words: 6000 },
    "5 turns": { turns: 5, samples: 2 },
    "50 turns": { turns: 50, samples: 2 },
    "the larger model, 600 words": { model: larger, words: 600 },
  };
  const rows: Record<string, unknown>[] = [];
  for (const [name, changes] of Object.entries(cases)) {
    const input = JSON.stringify({ ...SMALL, ...changes });
    const { ipcOutput } = await execaNode(import.meta.filename, [input], { stdio: "inherit" });
    rows.push({ input: name, ...(ipcOutput[0] as object) });
  }
  console.log(renderTable(rows));
}
