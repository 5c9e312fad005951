import { expect, test } from "vitest";
import { gradientOf } from "../../grpo/gradient.ts";
import { pack, sequencesOf } from "../../grpo/packing.ts";
import { TrainSettings } from "../../grpo/settings.ts";
import { freshAdapter } from "../../models/embedded/adapter.ts";
import { EmbeddedModel } from "../../models/embedded/embedded.ts";
import { ask, tinyModel } from "../../tests/support/tiny-model.ts";

/** Free and constrained replies under an adapter, and their gradient over several packs. */
async function computed(name, device) {
  const model = await EmbeddedModel.load(name, { device });
  const { architecture } = model.base;
  const adapter = freshAdapter(architecture, 4, 2, 0);
  for (const { data } of adapter.weights.values()) data.set(data.map((_, i) => Math.sin(i) / 20));
  const policy = model.serve("adapted", adapter);
  const turns = await Promise.all(
    [null, null, { choices: ["yes", "yet", "no"], prefixes: [] }].map(async (constraint, seed) => {
      const request = ask(`A start that all share. Task ${seed}`, { seed, constraint, maxTokens: 4 });
      return { ...request, ...(await policy.generate(request)), sampled: true };
    }),
  );
  const sequences = turns.flatMap((turn, i) =>
    sequencesOf({ trajectory: { turns: [turn] }, advantage: Math.cos(2 * i) }, model.tokenizer),
  );
  const settings = TrainSettings.parse({ kl: 0.1 });
  const { gradients } = await gradientOf(model, adapter, pack(sequences, 40, architecture), settings);
  return {
    ids: turns.map(({ completionIds }) => completionIds),
    logprobs: turns.flatMap(({ logprobs }) => [...logprobs]),
    gradient: gradients.flatMap((gradient) => [...gradient]),
  };
}

const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);

test("the GPU samples the CPU's tokens, and gives its log-probs and its gradient", async () => {
  const name = process.env.COEVO_MODEL ?? tinyModel();
  const [cpu, gpu] = [await computed(name, "cpu"), await computed(name, "gpu")];
  const gap = (field) => largest(cpu[field].map((value, i) => value - gpu[field][i]));
  const gaps = [gap("logprobs"), gap("gradient") / largest(cpu.gradient)];
  console.log(`log-probs ${gaps[0].toExponential(1)}, gradient ${gaps[1].toExponential(1)}`);
  expect(gpu.ids).toEqual(cpu.ids);
  expect(Math.max(...gaps)).toBeLessThan(1e-3);
  // Equal bits would mean that the CPU had done the work.
  expect(gaps[1]).toBeGreaterThan(0);
});
