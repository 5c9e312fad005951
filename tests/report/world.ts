/** Campaign and comparison folders for the tests and checks of pages, with `text` wherever a user or a model can write. */
import { join } from "node:path";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { randomOf } from "../../core/random.ts";
import type { Trajectory } from "../../core/types.ts";
import { advantagesView, DEFAULT_ADVANTAGES } from "../../grpo/advantages.ts";
import { FORMAT, finishPath, planPath, resamplingPath, runFolder } from "../../pipeline/compare/layout.ts";
import { writeJson, writeManifest } from "../../pipeline/folder.ts";
import { CANDIDATE, CYCLE, trajectoryOf, turnOf } from "../buffer/samples.ts";

/** It tries to leave an attribute, an SVG title, and the elements that read raw text. What gets out has the class `pwn`. */
export const HOSTILE = [
  `"'><img class=pwn src=x onerror=alert(1)>`,
  "</title></text></svg></pre></style></script></textarea><script class=pwn>alert(2)</script>",
  `" class="pwn" autofocus onfocus="alert(3)`,
  '<a class=pwn href="javascript:alert(4)">&lt;b&gt; ]]><!-- $& \u202e\u0001',
].join("");

/** As pages show it. */
export const SHOWN = `${HOSTILE.slice(0, -2)}\\u202e\\u0001`;

const TEST_TASKS = 12;

export interface World {
  text?: string;
  /** Finished cycles after cycle 0. */
  cycles?: number;
  /** How many more test tasks each cycle solves. */
  gain?: number;
  seed?: number;
}

export function episodeWith(text: string, id: string, fields: Partial<Trajectory>): Trajectory {
  const asked = [
    { role: "system", content: `system ${text}` },
    { role: "user", content: `user ${text}` },
  ] as const;
  const call = { name: text, arguments: text };
  const first = turnOf({
    messages: [...asked],
    text: `reply ${text}`,
    calls: [call],
    toolCalls: [{ ...call, result: `result ${text}`, error: !fields.success }],
  });
  const second = turnOf({
    messages: [asked[1], { role: "user", content: `rewritten ${text}` }],
    text: `last ${text}`,
    model: text,
    agent: text,
    sampled: false,
  });
  return trajectoryOf(id, {
    prompt: text,
    feedback: text,
    expected: text,
    harnessVersion: text,
    modelVersion: text,
    turns: [first, second],
    effects: [{ processor: text, hook: text, turn: 0 }],
    reward: Number(fields.success),
    ...fields,
  });
}

/** Test task n is solved from the cycle at which `gain * cycle` passes n, but task 0 breaks in cycle 2. */
export async function addCycle(
  buffer: ReplayBuffer,
  cycle: number,
  { text = HOSTILE, gain = 3, seed = 0 }: World = {},
): Promise<void> {
  const random = randomOf(seed, cycle);
  const tests = Array.from({ length: TEST_TASKS }, (_, n) =>
    episodeWith(text, `test-${cycle}-${n}${text.slice(0, 50)}`, {
      taskId: `test-${n}${text}`,
      split: "test",
      origin: "measure",
      cycle,
      success: n < gain * cycle && !(n === 0 && cycle === 2),
    }),
  );
  const trains = Array.from({ length: cycle > 0 ? 16 : 0 }, (_, n) =>
    episodeWith(text, `train-${cycle}-${n}`, {
      taskId: `train-${n % 4}${text}`,
      cycle,
      success: random() < 0.5,
    }),
  );
  await buffer.append([...tests, ...trains]);
  const tokens = { promptTokens: 1000, completionTokens: 100 };
  await buffer.record(
    "usage",
    ["policy", text].map((role) => ({ cycle, role, calls: 10, ...tokens, cost: 0.25 })),
  );
  if (cycle > 0) {
    const evidence = [trains[0].id, `pruned ${text}`].map((trajectory) => ({ trajectory, turn: 0 }));
    const manifest = { kind: text, rootCause: text, evidence, files: [text], fixes: [text], risks: [text] };
    const shipped = {
      ...CANDIDATE,
      id: `c${cycle}${text}`,
      cycle,
      edit: text,
      reason: text,
      parentVersion: text,
      manifest: JSON.stringify(manifest),
      diff: `--- a/${text}\n+++ b/${text}\n-old ${text}\n+new ${text}\n`,
      pairIds: JSON.stringify(trains.slice(4).map(({ id }, n) => [id, trains[n].id])),
      effectLow: 0.1,
      effectHigh: 0.4,
      stage: "gate",
      verdict: "partly effective",
      fixPrecision: 0.5,
    } as const;
    const refused = {
      id: `r${cycle}`,
      shipped: false,
      stage: "critic",
      manifest: "null",
      diff: null,
      effect: null,
      verdict: null,
    } as const;
    await buffer.record("candidates", [shipped, { ...shipped, ...refused }]);
    const counts = {
      groups: 4,
      crossHarnessGroups: 2,
      crossOnlyGroups: 1,
      episodes: 16,
      steps: 1,
      tokens: 80,
      lossTokens: 32,
    };
    const health = {
      loss: -0.01,
      clipFraction: 0.02 * cycle,
      kl: 0.003,
      mismatch: null,
      ratioByAge: '{"0":1}',
    };
    await buffer.record("updates", [
      { cycle, parentVersion: "base", modelVersion: text, served: true, reason: text, ...counts, ...health },
    ]);
  }
  const score = tests.filter(({ success }) => success).length / TEST_TASKS;
  await buffer.record("cycles", [
    {
      ...CYCLE,
      cycle,
      testReward: score,
      testSuccess: score,
      testErrors: 0,
      harnessNote: text,
      modelNote: text,
    },
  ]);
}

export async function writeCampaign(dir: string, world: World = {}): Promise<string> {
  const { text = HOSTILE, cycles = 2, seed = 0 } = world;
  await writeManifest(dir, cycles, { mode: "co-evolve", seed, harness: text, "policy.model": text });
  const buffer = await ReplayBuffer.open(dir, { create: true });
  await buffer.defineView("advantages", advantagesView(DEFAULT_ADVANTAGES));
  for (let cycle = 0; cycle <= cycles; cycle++) await addCycle(buffer, cycle, world);
  await buffer.close();
  return dir;
}

/** `gains` has each arm's gain. An arm without one has not begun. */
export async function writeComparison(
  dir: string,
  gains: Record<string, number | null>,
  { seeds = 2, ...world }: World & { seeds?: number } = {},
): Promise<string> {
  await writeJson(planPath(dir), { format: FORMAT, arms: Object.keys(gains), settings: {} });
  for (const [arm, gain] of Object.entries(gains)) {
    for (let seed = 0; gain !== null && seed < seeds; seed++) {
      const run = await writeCampaign(runFolder(dir, arm, seed), { ...world, gain, seed });
      await writeJson(finishPath(run), { budget: 1 });
    }
  }
  await writeJson(resamplingPath(dir), {
    budget: 1,
    k: 7,
    solved: Array.from({ length: TEST_TASKS }, (_, n) => n < 3),
  });
  return dir;
}

export async function writeImports(root: string, trajectories: Trajectory[]): Promise<string> {
  const dir = join(root, "imports");
  const buffer = await ReplayBuffer.open(dir, { create: true });
  await buffer.append(trajectories.map((trajectory) => ({ ...trajectory, origin: "import" })));
  await buffer.close();
  return dir;
}
