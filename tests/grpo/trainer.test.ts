import * as tf from "@tensorflow/tfjs-core";
import "@tensorflow/tfjs-backend-cpu";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { adamw } from "../../grpo/adamw.ts";
import { gradientOf } from "../../grpo/gradient.ts";
import { pack, sequencesOf } from "../../grpo/packing.ts";
import { TrainSettings } from "../../grpo/settings.ts";
import { train } from "../../grpo/trainer.ts";
import { freshAdapter } from "../../models/embedded/adapter.ts";
import { EmbeddedModel } from "../../models/embedded/embedded.ts";
import { ask, tinyModel } from "../support/tiny-model.ts";

const SETTINGS = { ...TrainSettings.parse({}), seed: 0, cycle: 1 };
const YES_NO = { choices: ["yes", "yet", "no"], prefixes: [] };

async function episodeOf(policy, requests, advantageOf) {
  const turns = await Promise.all(
    requests.map(async (request) => ({ ...request, ...(await policy.generate(request)), sampled: true })),
  );
  return {
    trajectory: { turns, modelVersion: policy.version, harnessVersion: "h" },
    advantage: advantageOf(turns),
  };
}

/** An adapter that does something, and episodes of it with a free and a constrained turn each. */
async function sampled(count = 12) {
  const folder = tinyModel();
  const model = await EmbeddedModel.load(folder);
  const adapter = freshAdapter(model.base.architecture, 4, 2, 0);
  for (const { data } of adapter.weights.values()) data.set(data.map((_, i) => Math.sin(i) / 10));
  const policy = model.serve("v", adapter);
  const episodes = await Promise.all(
    Array.from({ length: count }, (_, seed) => {
      const prompt = `${"A long start that all share. ".repeat(3)}Task ${seed % 3}`;
      const requests = [
        ask(prompt, { seed, temperature: 0.6 }),
        ask(`${prompt} again`, { seed, constraint: YES_NO }),
      ];
      return episodeOf(policy, requests, () => Math.cos(seed));
    }),
  );
  const sequences = episodes.flatMap((episode) => sequencesOf(episode, model.tokenizer));
  return { folder, model, adapter, episodes, sequences, architecture: model.base.architecture };
}

function relativeError(a, b) {
  const [ours, theirs] = [a, b].map(({ gradients }) => gradients.flatMap((gradient) => [...gradient]));
  return Math.hypot(...ours.map((value, i) => value - theirs[i])) / Math.hypot(...theirs);
}

test("packed and unpacked batches give the same gradient, for far fewer tokens", async () => {
  const { model, adapter, sequences, architecture } = await sampled();
  const alone = sequences.flatMap((sequence) => pack([sequence], 4096, architecture));
  const unpacked = await gradientOf(model, adapter, alone, SETTINGS);
  const tokens = (packs) => packs.reduce((sum, { nodes }) => sum + nodes.length, 0);
  expect(tokens(pack(sequences, 4096, architecture))).toBeLessThan(tokens(alone) / 5);
  const property = fc.asyncProperty(fc.integer({ min: 15, max: 300 }), async (size) => {
    const packed = await gradientOf(model, adapter, pack(sequences, size, architecture), SETTINGS);
    expect(relativeError(packed, unpacked)).toBeLessThan(1e-4);
  });
  await fc.assert(property, { seed: 1, numRuns: 5 });
});

test("the same batch gives the same gradient, bit for bit", async () => {
  const { model, adapter, sequences, architecture } = await sampled(200);
  const gradient = () => gradientOf(model, adapter, pack(sequences, 4096, architecture), SETTINGS);
  const first = await gradient();
  for (let run = 0; run < 3; run++) expect(relativeError(await gradient(), first)).toBe(0);
});

test("any tree, cut anywhere, gives the gradient of one pass, and runs each token once", async () => {
  const { model, adapter, architecture } = await sampled(0);
  const rows = fc.array(fc.array(fc.integer({ min: 3, max: 4 }), { minLength: 1, maxLength: 14 }), {
    minLength: 1,
    maxLength: 6,
  });
  const property = fc.asyncProperty(rows, fc.integer({ min: 1, max: 12 }), async (all, size) => {
    const sequences = all.map((ids, i) => {
      const term = { token: 5, allowed: [5, 6], temperature: 1, behaviourLogprob: -0.7 };
      return { ids, terms: [{ ...term, after: ids.length - 1, episode: { advantage: Math.cos(i) } }] };
    });
    const [whole, cut] = [4096, size].map((limit) => pack(sequences, limit, architecture));
    expect(cut.flatMap(({ nodes }) => nodes)).toHaveLength(whole.flatMap(({ nodes }) => nodes).length);
    expect(Math.max(...cut.map(({ nodes }) => nodes.length))).toBeLessThanOrEqual(size);
    const settings = { ...SETTINGS, clip: 9, kl: 0.5 };
    const [one, many] = [
      await gradientOf(model, adapter, whole, settings),
      await gradientOf(model, adapter, cut, settings),
    ];
    expect(relativeError(many, one)).toBeLessThan(1e-4);
    expect(many.logprobs).toEqual(one.logprobs.map((logprob) => expect.closeTo(logprob, 4)));
  });
  await fc.assert(property, { seed: 1, numRuns: 12 });
});

test("a sequence ratio spans the packs of an episode, and KL pulls towards the base model", async () => {
  const { model, adapter, sequences, architecture } = await sampled(3);
  for (const [i, term] of sequences.flatMap(({ terms }) => terms).entries())
    term.behaviourLogprob += Math.sin(i) / 3;
  const gradient = (settings, size = 4096) =>
    gradientOf(model, adapter, pack(sequences, size, architecture), { ...SETTINGS, ...settings });
  const whole = await gradient({ ratio: "sequence" });
  expect(relativeError(await gradient({ ratio: "sequence" }, 30), whole)).toBeLessThan(1e-4);
  expect(relativeError(await gradient({}), whole)).toBeGreaterThan(0.01);
  const penalty = async () => (await gradient({ kl: 1 })).loss - (await gradient({})).loss;
  expect(await penalty()).toBeGreaterThan(1e-3);
  for (const { data } of adapter.weights.values()) data.fill(0);
  expect(await penalty()).toBeCloseTo(0, 6);
});

test("the recorded backend gives the gradient of TensorFlow.js's own, and that of finite differences", async () => {
  const { folder, model, adapter, sequences, architecture } = await sampled(3);
  const gradient = (of) => gradientOf(of, adapter, pack(sequences, 100, architecture), SETTINGS);
  const recorded = await gradient(model);

  const moved = async (step) => {
    for (const [i, { data }] of [...adapter.weights.values()].entries())
      data.set(data.map((w, j) => w + step * recorded.gradients[i][j]));
    return (await gradient(model)).loss;
  };
  const slope = ((await moved(0.002)) - (await moved(-0.004))) / 0.004;
  await moved(0.002);
  expect(slope / Math.hypot(...recorded.gradients.flatMap((values) => [...values])) ** 2).toBeCloseTo(1, 1);

  tf.env().set("PROD", true);
  await tf.setBackend("cpu");
  onTestFinished(() => tf.setBackend("onnx"));
  expect(relativeError(recorded, await gradient(await EmbeddedModel.load(folder)))).toBeLessThan(1e-4);
});

test("the ratio is 1 on the first step, at temperature 0.6 and under a constraint; other ids stop the update", async () => {
  const { model, adapter, episodes } = await sampled();
  const update = () =>
    train(
      model,
      { version: "v", adapter: structuredClone(adapter), optimizer: new Map() },
      [{ id: "g", episodes }],
      SETTINGS,
      () => {},
    );
  const report = await update();
  expect(report.mismatch).toBeLessThan(1e-4);
  expect(report.mismatch).not.toBeNull();
  expect(report.clipFraction).toBe(0);
  episodes[0].trajectory.turns[0].promptIds.reverse();
  await expect(update()).rejects.toThrow(/Trainer and sampler differ/);
});

test("only tokens that the policy sampled carry loss", async () => {
  const model = await EmbeddedModel.load(tinyModel());
  const constraint = { choices: ["aab", "aac"], prefixes: [] };
  const episode = await episodeOf(model.serve("v", null), [ask("Hi", { constraint })], () => 1);
  const [turn] = episode.trajectory.turns;
  const termsOf = () =>
    sequencesOf(episode, model.tokenizer).flatMap(({ terms }) => terms.map(({ token }) => token));
  expect(termsOf()).toEqual([turn.completionIds[2]]);
  turn.sampled = false;
  expect(termsOf()).toEqual([]);
});

test("a token beyond the clip gives no gradient", async () => {
  const { model, adapter, sequences, architecture } = await sampled(4);
  for (const term of sequences.flatMap(({ terms }) => terms))
    term.behaviourLogprob -= 0.3 * Math.sign(term.episode.advantage);
  const { gradients } = await gradientOf(model, adapter, pack(sequences, 4096, architecture), {
    ...SETTINGS,
    entropy: 0,
  });
  expect(gradients.every((gradient) => gradient.every((value) => value === 0))).toBe(true);
});

test("training makes the rewarded reply likely", async () => {
  const model = await EmbeddedModel.load(tinyModel());
  const checkpoint = {
    version: "v",
    adapter: freshAdapter(model.base.architecture, 4, 3, 0),
    optimizer: new Map(),
  };
  const shares = [];
  for (let round = 0; round < 12; round++) {
    const policy = model.serve("v", checkpoint.adapter);
    const one = (seed) =>
      episodeOf(policy, [ask("Well?", { seed, constraint: YES_NO })], ([{ text }]) =>
        text === "yet" ? 1 : -1,
      );
    const episodes = await Promise.all(Array.from({ length: 32 }, (_, i) => one(32 * round + i)));
    shares.push(episodes.filter(({ advantage }) => advantage > 0).length / 32);
    await train(model, checkpoint, [{ id: "g", episodes }], { ...SETTINGS, learningRate: 0.01 }, () => {});
  }
  expect(shares[0]).toBeLessThan(0.5);
  expect(shares.at(-1)).toBeGreaterThan(0.85);
});

test("AdamW follows its formula over two steps, clips the norm, and refuses NaN", () => {
  const weights = new Map([["w", { data: Float32Array.of(1, -2), shape: [2] }]]);
  const state = new Map();
  adamw(weights, [Float32Array.of(30, -40)], state, 0.1);
  expect([...state.get("w.exp_avg").data]).toEqual([expect.closeTo(0.06), expect.closeTo(-0.08)]);
  adamw(weights, [Float32Array.of(-0.6, -0.8)], state, 0.1);
  expect([...weights.get("w").data]).toEqual([expect.closeTo(0.903364, 5), expect.closeTo(-1.796102, 5)]);
  expect(() => adamw(weights, [Float32Array.of(Number.NaN, 0)], state, 0.1)).toThrow(/not finite/);
});
