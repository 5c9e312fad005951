/**
 * One life of a campaign, for kills.ts to cut short. It prints a mark as it starts, gets to work, and ends each step.
 *   life.ts CONFIG DIR BARRIER     it hangs, to be killed, before it would record cycle BARRIER
 */
import { appendFileSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { hashOf, randomOf } from "../../core/random.ts";
import type { ModelRequest } from "../../models/model.ts";
import { runCampaign } from "../../pipeline/campaign.ts";
import { loadConfig } from "../../pipeline/config.ts";
import type { Policy } from "../../pipeline/policy.ts";

const [path, dir, barrier] = process.argv.slice(2);

const hintsIn = (text: string): number => new Set(text.match(/Hint number \d/g)).size;

/** Each of the first two hints lets it solve another quarter of the tasks. */
function answer({ messages, temperature, seed }: ModelRequest, version: string): string {
  const [, index, , colour] = messages[messages.length - 1].content.split(" ");
  const knows = Number(index) % 4 <= Math.min(2, hintsIn(messages[0].content));
  return knows && (temperature === 0 || randomOf(seed, version)() < 0.7) ? colour : "It depends.";
}

/** The meta-agent's first edit of a round is the next hint, and its second is useless. */
function advise({ messages, schema }: ModelRequest): object {
  const fields = Object.keys(schema?.properties as object);
  const said = messages[1].content;
  const tasks = ["train-1", "train-2", "train-3", "train-5", "train-6"];
  if (fields[0] === "summary") return { summary: "It does not commit.", mechanism: "wrong-format" };
  if (fields[0] === "lookups") return { lookups: [] };
  if (fields[0] === "directions")
    return { directions: [{ weakness: "Doubt.", kind: "memory", remedy: "A hint.", tasks }] };
  if (fields[0] !== "changes")
    return Object.fromEntries(
      fields.map((key, i) => [key, { reason: "Fine.", verdict: "accept", rank: i + 1 }]),
    );
  const next = hintsIn(said) + 1;
  const [name, text] = said.includes("Write edit 1")
    ? [`hint-${next}`, `Hint number ${next}.`]
    : ["calm", "Be calm."];
  const path = `memory/${name}.md`;
  const evidence = [{ task: "train-3", sample: 0, turn: 0 }];
  const manifest = {
    files: [path],
    kind: "memory",
    signature: path,
    rootCause: "Doubt.",
    evidence,
    fixes: tasks,
    risks: [],
  };
  return { changes: [{ path, action: "write", text }], manifest };
}

/** Each call has a key, which goes in a log and in the reply, so that paid and stored calls can be matched. */
const scripted: Policy = {
  tokenizer: "keys",
  serve: async (version) => ({
    version,
    tokenizer: "keys",
    async generate(request) {
      const key = Number.parseInt(hashOf(version, request).slice(0, 7), 16);
      appendFileSync(`${dir}.calls`, `${key}\n`);
      await sleep(5 * Math.random());
      const text = request.schema ? `${key} ${JSON.stringify(advise(request))}` : answer(request, version);
      const ids = {
        promptIds: Int32Array.of(1),
        completionIds: Int32Array.of(key),
        logprobs: Float32Array.of(-1),
      };
      return { text, ...ids, promptTokens: 1, completionTokens: 1, finish: "stop" };
    },
  }),
  async update(parent, groups) {
    await sleep(20);
    const seen = groups.flatMap(({ episodes }) =>
      episodes.map(({ trajectory, advantage }) => [trajectory.id, advantage]),
    );
    const counts = {
      groups: groups.length,
      crossHarnessGroups: 0,
      crossOnlyGroups: 0,
      episodes: seen.length,
      steps: 1,
    };
    const health = {
      tokens: 0,
      lossTokens: 0,
      loss: 0,
      clipFraction: 0,
      kl: 0,
      ratioByAge: "{}",
      mismatch: null,
    };
    return { version: `m-${hashOf(parent, seen).slice(0, 10)}`, report: { ...counts, ...health } };
  },
};

const mark = (name: string): unknown => writeSync(1, `${name}\n`);
const config = await loadConfig(path);
let isAtWork = false;
mark("start");
await runCampaign(config, {
  dir,
  policy: config.policy.model === "scripted" ? scripted : undefined,
  onEvent(event) {
    if (!isAtWork) mark("work");
    isAtWork = true;
    if (event.type !== "step") return;
    mark(`${event.cycle}-${event.step}`);
    if (event.step === "measure" && event.cycle >= Number(barrier))
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  },
});
