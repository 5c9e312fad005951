import { randomOf } from "../../core/random.ts";
import { Config } from "../../pipeline/config.ts";
import { scratch, write } from "../buffer/setup.ts";

const idsOf = (text) => Int32Array.from(text, (character) => character.charCodeAt(0));

/** A model that answers with `script(request, random, version)`, and keeps its requests. */
export function scriptedModel(script, version = "base", requests = []) {
  return {
    version,
    tokenizer: "characters",
    requests,
    async generate(request) {
      requests.push(request);
      const text = script(request, randomOf(request.seed), version);
      const promptIds = idsOf(request.messages.map(({ content }) => content).join("\n"));
      const completionIds = idsOf(`${text}$`);
      const logprobs = new Float32Array(completionIds.length).fill(-0.5);
      const tokens = { promptTokens: promptIds.length, completionTokens: completionIds.length };
      return { text, promptIds, completionIds, logprobs, ...tokens, finish: "stop" };
    },
  };
}

/** A policy whose update after cycle N is the version `mN`, and which keeps what it was trained on. */
export function scriptedPolicy(script) {
  const [requests, trained] = [[], []];
  return {
    tokenizer: "characters",
    requests,
    trained,
    serve: async (version) => scriptedModel(script, version, requests),
    async update(parent, groups, cycle) {
      trained.push({ parent, groups });
      const counts = {
        groups: groups.length,
        crossHarnessGroups: 0,
        episodes: 0,
        steps: 1,
        tokens: 0,
        lossTokens: 0,
      };
      return { version: `m${cycle}`, report: { ...counts, loss: 0, clipFraction: 0, mismatch: null } };
    },
  };
}

/** A campaign on a tasks file of `[prompt, answer, split]` rows. */
export function campaignOn(rows, settings = {}) {
  const root = scratch();
  const file = write(
    root,
    "tasks.jsonl",
    rows.map(([prompt, answer, split]) => JSON.stringify({ prompt, answer, split })).join("\n"),
  );
  write(root, "harness/system.md", "Answer.");
  const defaults = { cycles: 2, collect: { tasks: 16, samples: 4 } };
  return {
    config: Config.parse({ tasks: { file }, harness: `${root}/harness`, ...defaults, ...settings }),
    dir: `${root}/campaign`,
  };
}

/** `count` rows for each split. Every prompt names its split, and ends with its answer. */
export function colourRows(count = 40) {
  return ["train", "validation", "test"].flatMap((split) =>
    Array.from({ length: count }, (_, i) => {
      const colour = ["red", "green", "blue"][i % 3];
      return [`${split} ${i} is ${colour}`, colour, split];
    }),
  );
}

/** Rambles until it is constrained; then it is right four times in five. */
export function rambler({ messages, constraint }, random) {
  if (!constraint) return "Well, that depends.";
  const colour = messages.at(-1).content.split(" ").at(-1);
  return random() < 0.8 ? colour : constraint.choices.find((choice) => choice !== colour);
}
