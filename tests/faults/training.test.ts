import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { campaignStatus, exportBatch, runCampaign } from "../../index.ts";
import { openBuffer, scratch, write } from "../buffer/setup.ts";
import { campaignAt, startServer } from "../export/served.ts";
import { campaignOn, colourRows, scriptedPolicy } from "../support/scripted.ts";
import { tinyFiles, tinyModel } from "../support/tiny-model.ts";

const embedded = (model) => ({ provider: "embedded", model });

/** Its tokens are eight letters and all their pairs, so most texts can be spelled in several ways. */
function ambiguousModel() {
  const tokenizer = JSON.parse(tinyFiles()["tokenizer.json"]);
  const letters = [..."abcdefgh"];
  const merges = letters.flatMap((a) => letters.map((b) => [a, b]));
  const tokens = ["<unk>", "<s>", "</s>", ...letters, ...merges.map((pair) => pair.join(""))];
  tokens.push(..."ijklmnopqrstuvwxyz012345");
  const vocab = Object.fromEntries(tokens.map((token, id) => [token, id]));
  tokenizer.model = { ...tokenizer.model, vocab, merges };
  return { folder: tinyModel({}, { "tokenizer.json": JSON.stringify(tokenizer) }), tokens };
}

test("the sampled ids are stored, trained on and exported, where their text would tokenise otherwise", async () => {
  const { folder, tokens } = ambiguousModel();
  const module = write(scratch(), "even.mjs", "export default (reply) => reply.length % 2 === 0;");
  const { config, dir } = campaignOn(colourRows(6), {
    policy: embedded(folder),
    mode: "model-only",
    cycles: 1,
    rollout: { maxTokens: 12, temperature: 0.6 },
  });
  await runCampaign({ ...config, tasks: { ...config.tasks, verifier: { module } } }, { dir });
  const buffer = await openBuffer(dir);
  const turns = new Map((await buffer.read("origin = 'collect'")).map(({ id, turns }) => [id, turns[0]]));
  // A tokenizer would have merged two single letters in a row.
  const isUnmerged = ({ completionIds }) =>
    / [a-h] [a-h] /.test(` ${[...completionIds].map((id) => tokens[id]).join(" ")} `);

  const out = join(scratch(), "rows.jsonl");
  await exportBatch(dir, { format: "jsonl", out });
  const rows = readFileSync(out, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(rows.some((row) => isUnmerged(turns.get(row.trajectory_id)))).toBe(true);
  for (const row of rows) {
    const { promptIds, completionIds } = turns.get(row.trajectory_id);
    expect(row.input_ids).toEqual([...promptIds, ...completionIds]);
  }
  expect(await buffer.query("SELECT loss_tokens, mismatch FROM updates")).toEqual([
    {
      loss_tokens: rows.flatMap((row) => row.loss_mask).filter(Boolean).length,
      mismatch: expect.closeTo(0, 4),
    },
  ]);
});

test("a reply that the context cuts off is stored as truncated, and a prompt beyond it as an overflow", async () => {
  const rows = [...colourRows(1), ["x".repeat(60), "red", "test"]];
  const policy = embedded(tinyModel({ max_position_embeddings: 32 }));
  const { config, dir } = campaignOn(rows, { policy, mode: "frozen", cycles: 0 });
  await runCampaign(config, { dir });
  expect(
    await (await openBuffer(dir))
      .read("true")
      .then((all) => all.toSorted((a, b) => a.prompt.localeCompare(b.prompt))),
  ).toMatchObject([
    { status: "truncated", turns: [{ finish: "length" }] },
    { status: "context_overflow", turns: [] },
  ]);
});

test("an outside trainer whose log-probs are not the sampler's stops the update", async () => {
  const { state, url } = await startServer("vllm");
  const { config, dir } = campaignAt(url, {}, { cycles: 1 });
  const gap = write(scratch(), "gap", "0.3");
  const report = `import fs from "node:fs"; import { tableFromIPC } from ${JSON.stringify(import.meta.resolve("apache-arrow"))};
    const ids = [...tableFromIPC(fs.readFileSync(process.env.COEVO_BATCH + "/rows.arrow")).getChild("trajectory_id")];
    const gap = Number(fs.readFileSync(${JSON.stringify(gap)}, "utf8"));
    const steps = [{ loss: 0, log_ratios: Object.fromEntries(ids.map((id) => [id, [gap]])) }];
    fs.writeFileSync(process.env.COEVO_OUT + "/report.json", JSON.stringify({ steps }));`;
  config.train.command.run.splice(1, 0, "--import", `data:text/javascript,${encodeURIComponent(report)}`);
  await expect(runCampaign(config, { dir })).rejects.toThrow(/Trainer and sampler differ by 0\.(3|29)/);
  expect(state.models).toEqual(["base"]);
  write(gap, "", "0.01");
  await runCampaign(config, { dir });
  expect(await (await openBuffer(dir)).query("SELECT mismatch FROM updates")).toEqual([{ mismatch: 0.01 }]);
});

test("an episode that broke off is redone from its start, keeps nothing of the first attempt, and both are counted", async () => {
  const { config, dir } = campaignOn(colourRows(3), {
    mode: "frozen",
    cycles: 0,
    rollout: { concurrency: 1 },
  });
  write(config.harness, "processors/verify-before-finish.yaml", "");
  const isLong = ({ messages }) => messages.length > 2 && messages[1].content.startsWith("test 1");
  const first = scriptedPolicy((request) =>
    isLong(request) ? expect.fail("outage") : "a first and longer try",
  );
  await expect(runCampaign(config, { dir, policy: first })).rejects.toThrow("outage");
  const second = scriptedPolicy(() => "red");
  await runCampaign(config, { dir, policy: second });

  const episodes = await (await openBuffer(dir)).read("true");
  const turnsOf = (prompt) =>
    episodes
      .find((episode) => episode.prompt.startsWith(prompt))
      .turns.map(({ text, completionIds, logprobs }) => [text, completionIds.length, logprobs.length]);
  expect(episodes).toHaveLength(3);
  expect(turnsOf("test 0")).toEqual(Array(2).fill(["a first and longer try", 23, 23]));
  expect(turnsOf("test 1")).toEqual(Array(2).fill(["red", 4, 4]));
  expect([first.requests.length, second.requests.length]).toEqual([4, 4]);
  expect((await campaignStatus(dir)).spent.campaign.calls).toBe(8);
});
