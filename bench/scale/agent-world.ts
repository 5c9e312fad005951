/** Inputs of any size for the agent side, and a scripted policy that answers at once. */

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { randomOf } from "../../core/random.ts";
import type { ModelReply, ModelRequest, Policy } from "../../index.ts";

export interface World {
  tasks?: number;
  /** Characters of each prompt. All have the same length, as padded or cut ones do. */
  prompt?: number;
  /** Characters that all prompts start with, besides. */
  preamble?: number;
  turns?: number;
  tools?: number;
  /** Entries each of memory, demonstrations and lessons. */
  remembered?: number;
  /** The policy is its own meta-agent, in place of the built-in evolver. */
  meta?: boolean;
  config?: object;
}

const MODULE = `import { tool, z } from "coevo";
const tools = Array.from({ length: TOOLS }, (_, i) =>
  tool(i ? "other_" + i : "look", "reads book " + i, z.object({ page: z.int() }), ({ page }) => "text ".repeat(200) + "page " + page));
export default { start: () => ({ tools, verify: (reply) => reply === "yes" }) };`;

function textOf(characters: number, ...seed: unknown[]): string {
  const random = randomOf(...seed);
  const words = Array.from({ length: characters / 2 }, () => Math.floor(50_000 * random() ** 4).toString(36));
  return `${words.join(" ").slice(0, characters - 1)}?`;
}

function memoryOf(count: number): Record<string, string> {
  const prompts = Array.from({ length: count }, (_, i) => textOf(400, "remembered", i));
  const steps = ["look(page=1)", "page 1", "yes"];
  return {
    ...Object.fromEntries(prompts.map((text, i) => [`memory/m${i}.md`, text])),
    "processors/retrieve-memory.yaml": "",
    "processors/demonstrations.yaml": JSON.stringify({
      examples: prompts.map((prompt) => ({ prompt, steps })),
    }),
    "processors/lessons.yaml": JSON.stringify({
      entries: prompts.map((prompt) => ({ prompt, lesson: "Look." })),
    }),
  };
}

/** Writes a config, its tasks and its harness, and gives the config's path. */
export function writeWorld(root: string, world: World): string {
  const { tasks = 100, prompt = 200, preamble = 0, tools = 1, remembered, meta } = world;
  const harness = {
    "system.md": "Read every page, then answer.",
    ...(remembered && memoryOf(remembered)),
    ...(tools > 1 && { "processors/filter-tools.yaml": `count: ${tools}` }),
  };
  const splits = ["train", "train", "train", "validation", "test"];
  const rows = Array.from(
    { length: tasks },
    (_, i) => `t${i},${splits[i % 5]},${"a".repeat(preamble)}${textOf(prompt, "task", i)}`,
  );
  const config = {
    tasks: { file: "tasks.csv", module: "environment.ts" },
    harness: "harness",
    cycles: 1,
    rollout: { maxTurns: 100 },
    collect: { tasks: tasks / 2, samples: 2 },
    ...(meta && { evolve: { agent: "policy", candidates: 1 } }),
    ...world.config,
  };
  const files = {
    "coevo.yaml": JSON.stringify(config),
    "tasks.csv": `id,split,prompt\n${rows.join("\n")}`,
    "environment.ts": MODULE.replace("TOOLS", String(tools)),
    ...Object.fromEntries(Object.entries(harness).map(([path, text]) => [`harness/${path}`, text])),
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return join(root, "coevo.yaml");
}

/** Each stage of the meta-agent is known by the first field of its schema. */
function metaReply({ messages, schema, seed }: ModelRequest): object {
  const [field] = Object.keys(schema?.properties as object);
  const tasks = [...messages[1].content.matchAll(/"(t\d+)"/g)].map(([, id]) => id);
  const [path, text] = [`memory/n${seed}.md`, "Be careful with the last page, and only then answer."];
  const evidence = [{ task: tasks[0], sample: 0, turn: 0 }];
  const manifest = { files: [path], kind: "memory", signature: path, rootCause: "Haste.", evidence };
  const replies: Record<string, object> = {
    summary: { summary: "It was hasty.", mechanism: "unchecked-work" },
    directions: { directions: [{ weakness: "Haste.", kind: "memory", remedy: "Care.", tasks }] },
    lookups: { lookups: [{ tool: "search", argument: "page" }] },
    changes: {
      changes: [{ path, action: "write", text }],
      manifest: { ...manifest, fixes: tasks, risks: [] },
    },
    edit1: { edit1: { reason: "Sound.", verdict: "accept", rank: 1 } },
  };
  return replies[field];
}

const IDS = Int32Array.from({ length: 2 ** 20 }, (_, i) => i % 50_000);

/** It reads a page a turn, and is then right half the time: a little more often with any addition to its requests. */
export function scriptedPolicy({ turns = 2 }: World): Policy & { characters: number } {
  function textFor(request: ModelRequest, version: string): string {
    const { messages, schema, seed } = request;
    if (schema) return JSON.stringify(metaReply(request));
    const page = Number(/page (\d+)/.exec(messages.at(-1)?.content.slice(0, 1100) ?? "")?.[1] ?? 0);
    if (page < turns - 1) return `look(page=${page + 1})`;
    const isHelped = messages.length > 2 * turns || messages[0].content.includes("careful");
    return randomOf(seed, version, isHelped)() < (isHelped ? 0.56 : 0.5) ? "yes" : "no";
  }
  async function generate(request: ModelRequest, version: string): Promise<ModelReply> {
    // As any real model does, it lets timers and writes run.
    await setImmediate();
    const characters = request.messages.reduce((sum, { content }) => sum + content.length, 0);
    const [promptTokens, completionTokens] = [characters >> 2, 4];
    policy.characters += characters;
    return {
      text: textFor(request, version),
      promptIds: IDS.slice(0, promptTokens),
      completionIds: IDS.slice(promptTokens, promptTokens + completionTokens),
      logprobs: new Float32Array(completionTokens).fill(-0.5),
      promptTokens,
      completionTokens,
      finish: "stop",
    };
  }
  const policy: ReturnType<typeof scriptedPolicy> = {
    characters: 0,
    tokenizer: "scripted",
    serve: async (version) => ({
      version,
      tokenizer: "scripted",
      generate: (request) => generate(request, version),
    }),
    async update(_, groups, cycle) {
      const counts = { crossHarnessGroups: 0, crossOnlyGroups: 0, episodes: 0, tokens: 0, lossTokens: 0 };
      const figures = { loss: null, clipFraction: null, kl: null, mismatch: null, ratioByAge: "{}" };
      return { version: `m${cycle}`, report: { ...counts, ...figures, groups: groups.length, steps: 1 } };
    },
  };
  return policy;
}
