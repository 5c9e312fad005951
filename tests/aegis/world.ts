/** A campaign in which the policy and the meta-agent are both scripts behind HTTP. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { harnessLog, loadConfig, ReplayBuffer, runCampaign } from "../../index.ts";
import { scratch, write } from "../buffer/setup.ts";
import { type Body, type Script, serve } from "../providers/server.ts";

export const MARKER = "zq-sealed-marker";
export const RULE = "Answer the question.";

const SIZES = { train: 6, validation: 10, test: 4 };

export const TASKS = Object.entries(SIZES).flatMap(([split, size], s) =>
  Array.from({ length: size }, (_, i) => {
    const [a, b, mark] = [101 + 20 * s + i, 37, split === "train" ? "" : MARKER];
    return { id: `${mark}t${s}${i}`, prompt: `Multiply ${a} by ${b}. ${mark}`, answer: String(a * b), split };
  }),
);

/** It buries its answer in prose, unless it has a calculator or has read that it must use plain digits. */
export const multiplier: Script = ({ messages, tools = [] }) => {
  const said = messages.map(({ content }) => content).join("\n");
  const [a, b] = (/Multiply (\d+) by (\d+)/.exec(said) as string[]).slice(1).map(Number);
  const offered = tools.map((tool) => tool.function?.name);
  const last = messages[messages.length - 1];
  if (said.includes("plain digits")) return String(a * b);
  if (last.role === "tool") return last.content;
  if (offered.includes("times")) return { calls: [["times", { a, b }]] };
  if (offered.includes("skill")) return { calls: [["skill", { name: "sums" }]] };
  return `I make it ${a * b}, roughly.`;
};

export const FIXES = TASKS.filter(({ split }) => split === "train").map(({ id }) => id);

/** The Evolver's reply: these files written, with a manifest that is true unless `misstated` says otherwise. */
export function edit(kind: string, files: Record<string, string>, misstated = {}): string {
  const paths = Object.keys(files);
  const evidence = [{ task: FIXES[0], sample: 0, turn: 0 }];
  return JSON.stringify({
    changes: paths.map((path) => ({ path, action: "write", text: files[path] })),
    manifest: {
      files: paths,
      kind,
      signature: paths[0],
      rootCause: "Prose.",
      evidence,
      fixes: FIXES,
      risks: [],
      ...misstated,
    },
  });
}

export const MEMORY = edit("memory", { "memory/digits.md": "The checker wants plain digits." });
export const IDLE = edit("memory", { "memory/calm.md": "Stay calm." });
export const CODE = edit("processor", {
  "processors/digits.ts": `import type { Handlers } from "coevo";
export default { after_model: ({ content }) => ({ content: content.replace(/\\D/g, "") }) } satisfies Handlers;`,
});

export type Stage = "digester" | "planner" | "lookups" | "evolver" | "critic";

const fieldsOf = (body: Body): string[] =>
  Object.keys(body.response_format?.json_schema.schema.properties ?? {});

export function stageOf(body: Body): Stage {
  const stages = {
    summary: "digester",
    directions: "planner",
    lookups: "lookups",
    changes: "evolver",
  } as const;
  return stages[fieldsOf(body)[0]] ?? "critic";
}

export const reviews = (body: Body, review: (index: number) => object): string =>
  JSON.stringify(
    Object.fromEntries(
      fieldsOf(body).map((key, i) => [key, { reason: "Fine.", verdict: "accept", rank: 1, ...review(i) }]),
    ),
  );

const AGREEABLE: Record<Stage, Script> = {
  digester: () => JSON.stringify({ summary: "It wraps the number in prose.", mechanism: "wrong-format" }),
  planner: () =>
    JSON.stringify({
      directions: [{ weakness: "Prose.", kind: "memory", remedy: "Drop it.", tasks: FIXES }],
    }),
  lookups: () => '{"lookups": []}',
  evolver: () => MEMORY,
  critic: (body) => reviews(body, () => ({})),
};

export const metaAgent =
  (stages: Partial<Record<Stage, Script>>): Script =>
  (body) =>
    ({ ...AGREEABLE, ...stages })[stageOf(body)](body);

export async function world(
  stages: Parameters<typeof metaAgent>[0] = {},
  { evolve = {}, seed = {}, script = multiplier, ...settings } = {},
) {
  const [policy, meta, root] = [await serve(script), await serve(metaAgent(stages)), scratch()];
  write(root, "tasks.jsonl", TASKS.map((task) => JSON.stringify(task)).join("\n"));
  for (const [name, text] of Object.entries({ "system.md": RULE, ...seed }))
    write(root, `harness/${name}`, text);
  const config = {
    tasks: { file: "tasks.jsonl" },
    harness: "harness",
    policy: { ...policy.endpoint, retries: 0, price: { input: 1, output: 2 } },
    mode: "harness-only",
    cycles: 1,
    collect: { tasks: SIZES.train, samples: 2 },
    gate: { repeats: 1 },
    evolve: { agent: { ...meta.endpoint, retries: 0 }, candidates: 1, ...evolve },
    ...settings,
  };
  const [path, dir] = [write(root, "coevo.yaml", stringify(config)), join(root, "campaign")];
  return {
    root,
    path,
    dir,
    policy,
    meta,
    run: async (...overrides: string[]) => runCampaign(await loadConfig(path, overrides), { dir }),
    log: () => harnessLog(dir),
    /** The user message of each request of a stage. */
    asked: (stage: Stage) =>
      meta.requests.filter((body) => stageOf(body) === stage).map(({ messages }) => messages[1].content),
    async query(sql: string) {
      const buffer = await ReplayBuffer.open(dir);
      return buffer.query(sql).finally(() => buffer.close());
    },
  };
}

/** All that a campaign has stored, as text: its plain files, and its buffer's rows, which are compressed on disk. */
export async function everything({ dir, query }: Awaited<ReturnType<typeof world>>): Promise<string> {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const rows = await query(
    ["_episodes", "candidates", "meta_calls", "cycles"]
      .map((view) => `SELECT t::VARCHAR FROM ${view} t`)
      .join(" UNION ALL "),
  );
  return (
    JSON.stringify(rows) +
    files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join()
  );
}
