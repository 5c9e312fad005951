/**
 * Runs a campaign through the server's chat route, then asks its native route for the same turns by their
 * recorded prompt ids. Only if those are the ids that it saw does it sample the same ids, as likely.
 */
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { seedOf } from "../../core/random.ts";
import {
  Config,
  ContextOverflow,
  harnessLog,
  initCampaign,
  loadModel,
  ReplayBuffer,
  runCampaign,
} from "../../index.ts";
import { SERVERS } from "../../models/http/servers.ts";

const [origin] = process.argv.slice(2);
const policy = {
  provider: "openai",
  baseUrl: `${origin}/v1`,
  model: "smol",
  apiKeyEnv: "LLAMA_API_KEY",
} as const;
const [MAX_TOKENS, TOLERANCE] = [6, 0.05];

async function post(route: string, body: object) {
  const headers = { authorization: `Bearer ${process.env.LLAMA_API_KEY}` };
  return (await fetch(`${origin}/${route}`, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

const model = await loadModel(policy);
const request = { temperature: 1, maxTokens: 16, seed: 0, constraint: null };
const say = (content: string, more = {}) =>
  model.generate({ ...request, messages: [{ role: "user", content }], ...more });
assert.equal(model.nativeTools, false, "this model's template has no place for tools");
await assert.rejects(loadModel({ ...policy, apiKeyEnv: undefined }), /401/);
await assert.rejects(loadModel({ ...policy, model: "other" }), /It serves smol/);
await assert.rejects(say("word ".repeat(2000)), ContextOverflow);
const odd = 'a"b\\c\né';
assert.equal((await say("Hi.", { constraint: { choices: [odd], prefixes: [] } })).text, odd);
assert.match((await say("Hi.", { constraint: { choices: [], prefixes: ["go("] } })).text, /^go\(/);

const root = mkdtempSync(join(tmpdir(), "coevo-llama-"));
process.on("exit", () => rmSync(root, { recursive: true }));
await initCampaign(root);
const config = Config.parse({
  tasks: { file: join(root, "requests.csv") },
  harness: join(root, "harness"),
  policy: { ...policy, concurrency: 1 },
  mode: "harness-only",
  cycles: 1,
  rollout: { maxTokens: MAX_TOKENS },
  collect: { tasks: 24, samples: 1 },
  evolve: { candidates: 1 },
  gate: { repeats: 1 },
});
const dir = join(root, "campaign");
const cycles = await runCampaign(config, { dir });
console.log(`test success: ${cycles.map(({ testSuccess }) => testSuccess?.toFixed(3)).join(" -> ")}`);
for (const { edit, shipped, reason } of await harnessLog(dir))
  console.log(`${edit} ${shipped ? "shipped" : "fell"}: ${reason}`);

const buffer = await ReplayBuffer.open(dir);
const episodes = await buffer.read("true");
await buffer.close();
for (const {
  turns: [turn],
} of episodes) {
  assert.equal(turn.promptIds?.length, turn.promptTokens);
  const { content } = await post("detokenize", { tokens: [...(turn.completionIds ?? [])] });
  assert.equal(content.replace(/<\|(im_end|endoftext)\|>$/, "").trim(), turn.text.trim());
}

const sampled = episodes.filter(({ origin }) => origin === "collect");
assert.equal(sampled.length, config.collect.tasks);
let [same, gap] = [0, 0];
for (const {
  taskId,
  cycle,
  sample,
  turns: [turn],
} of sampled) {
  const native = await post("completion", {
    ...SERVERS.llamacpp.fields({ ...request, messages: [] }),
    prompt: [...(turn.promptIds ?? [])],
    seed: seedOf(seedOf(config.seed, cycle, taskId, sample), 0),
    temperature: 1,
    n_predict: MAX_TOKENS,
    n_probs: 1,
    return_tokens: true,
  });
  if (native.tokens.join() !== turn.completionIds?.join()) continue;
  same++;
  for (const [i, { prob }] of native.completion_probabilities.entries()) {
    gap = Math.max(gap, Math.abs(Math.log(prob) - (turn.logprobs?.[i] ?? Number.NaN)));
  }
}
console.log(
  `${episodes.length} turns decode to their text; ${same} of ${sampled.length} sampled turns have the server's ids`,
);
console.log(`largest log-prob gap: ${gap.toExponential(1)}`);
assert.equal(same, sampled.length);
assert.ok(gap < TOLERANCE);
