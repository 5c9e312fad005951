import { describe, expect, test } from "vitest";
import { InputError } from "../../core/errors.ts";
import { freshAdapter } from "../../models/embedded/adapter.ts";
import { EmbeddedModel } from "../../models/embedded/embedded.ts";
import { ContextOverflow } from "../../models/model.ts";
import { ask, tinyFiles, tinyModel } from "../support/tiny-model.ts";

const serve = async (options = {}, changes = {}) =>
  (await EmbeddedModel.load(tinyModel(changes), options)).serve("base", null);
const requests = Array.from({ length: 40 }, (_, i) =>
  ask(`A shared start, ${"x".repeat(i % 7)} then ${i % 10}`, { seed: i }),
);

function expectSame(replies, others) {
  expect(replies.map((reply) => reply.completionIds)).toEqual(others.map((reply) => reply.completionIds));
  const gaps = replies.flatMap((reply, i) =>
    [...reply.logprobs].map((logprob, j) => Math.abs(logprob - others[i].logprobs[j])),
  );
  expect(Math.max(...gaps)).toBeLessThan(1e-4);
}

describe("sampling", () => {
  test("a reply depends on its seed, and not on the batch or the cache", async () => {
    const [batched, cramped, single] = [await serve(), await serve({ cacheTokens: 96 }), await serve()];
    const together = await Promise.all(requests.map(batched.generate));
    const alone = [];
    for (const request of requests) alone.push(await single.generate(request));
    expectSame(together, alone);
    expectSame(await Promise.all(requests.map(cramped.generate)), alone);
    expect(new Set(alone.map(({ text }) => text)).size).toBeGreaterThan(35);
  });

  test("tokens are drawn as often as their log-probs say, under temperature and constraint", async () => {
    const model = await serve();
    const settings = { temperature: 0.7, constraint: { choices: ["ab", "ac", "d"], prefixes: [] } };
    const replies = await Promise.all(
      Array.from({ length: 3000 }, (_, seed) => model.generate(ask("Pick", { ...settings, seed }))),
    );
    let total = 0;
    for (const choice of settings.constraint.choices) {
      const picked = replies.filter(({ text }) => text === choice);
      const probability = Math.exp(picked[0].logprobs.reduce((a, b) => a + b));
      expect(Math.abs(picked.length / replies.length - probability)).toBeLessThan(0.03);
      total += probability;
    }
    expect(total).toBeCloseTo(1, 5);
  });

  test("a prefix is forced at log-prob 0, the rest is free, and a cut reply says so", async () => {
    const reply = await (await serve()).generate(
      ask("Go", { maxTokens: 6, constraint: { choices: [], prefixes: ["go("] } }),
    );
    expect(reply).toMatchObject({
      text: expect.stringMatching(/^go\(/),
      finish: "length",
      completionTokens: 6,
    });
    expect([...reply.logprobs].map((logprob) => logprob < 0)).toEqual([
      false,
      false,
      false,
      true,
      true,
      true,
    ]);
  });

  test("a prompt that ends inside a cached one gets the reply that it would get alone", async () => {
    const short = ask("Hello", { seed: 3 });
    const reply = { role: "assistant", content: "Hi" };
    const [warm, cold] = [await serve(), await serve()];
    await warm.generate({ ...short, messages: [...short.messages, reply, ...short.messages] });
    expectSame([await warm.generate(short)], [await cold.generate(short)]);
  });

  test("versions that are served side by side never share a cache", async () => {
    const model = await EmbeddedModel.load(tinyModel());
    const adapter = freshAdapter(model.base.architecture, 4, 3, 0);
    for (const { data } of adapter.weights.values()) data.set(data.map((_, i) => Math.sin(i) / 5));
    const [base, adapted] = [model.serve("base", null), model.serve("adapted", adapter)];
    const apart = [await base.generate(requests[0]), await adapted.generate(requests[0])];
    expect(apart[0].logprobs).not.toEqual(apart[1].logprobs);
    expectSame(await Promise.all([base.generate(requests[0]), adapted.generate(requests[0])]), apart);
    expectSame([await model.serve("third", null).generate(requests[0])], [apart[0]]);
  });

  test("what another version left in the cache changes no bit of a reply", async () => {
    const model = await EmbeddedModel.load(tinyModel(), { cacheTokens: 200 });
    const replies = () => Promise.all(requests.map(model.serve("base", null).generate));
    expect(await replies()).toEqual(await replies());
  });

  test("a prompt beyond the context is refused, not cut", async () => {
    const model = await serve({}, { max_position_embeddings: 32 });
    await expect(model.generate(ask("x".repeat(40)))).rejects.toThrow(ContextOverflow);
    expect(await model.generate(ask("x".repeat(24)))).toMatchObject({
      finish: "length",
      completionTokens: 3,
    });
  });
});

test.each([
  [{ model_type: "gpt2" }, {}, /config.json: model type "gpt2" is not supported/],
  [
    { hidden_size: 8192, intermediate_size: 28672, num_hidden_layers: 80 },
    {},
    /has \d+\.\d billion parameters/,
  ],
  [{ rope_scaling: { rope_type: "yarn", factor: 4 } }, {}, /rope scaling "yarn"/],
  [{ quantization_config: { bits: 4 } }, {}, /quantised weights/],
  [{ num_hidden_layers: 4 }, {}, /lack model.layers.3/],
  [{}, { "tokenizer_config.json": "{}" }, /no chat template/],
  [
    {},
    { "model.safetensors": tinyFiles()["model.safetensors"].subarray(0, 9000) },
    /model.safetensors: the file is cut short/,
  ],
])("an unusable model gets a clear refusal (%#)", async (changes, files, message) => {
  const error = await EmbeddedModel.load(tinyModel(changes, files)).catch((caught) => caught);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
});
