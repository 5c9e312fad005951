/**
 * CPU time and peak memory of the agent side, on an input and on one ten times larger, each in a process of its own.
 * `npx tsx bench/scale/agent.ts [CASE...]`. With COEVO set to the index.js of another build it measures that one, and
 * equal `result` hashes show that both stored the same episodes and decisions.
 */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { hashOf } from "../../core/random.ts";
import { scriptedPolicy, type World, writeWorld } from "./agent-world.ts";

const CASES: Record<string, (n: number) => World> = {
  "1,000 tasks": (n) => ({ tasks: 1000 * n }),
  "1,000 tasks, meta-agent": (n) => ({ tasks: 1000 * n, meta: true, config: { mode: "harness-only" } }),
  "10 kB prompts": (n) => ({ prompt: 10_000 * n }),
  "10 kB prompts, meta-agent": (n) => ({ prompt: 10_000 * n, meta: true, config: { mode: "harness-only" } }),
  "200 alike 20 kB prompts": (n) => ({
    tasks: 200 * n,
    preamble: 20_000,
    config: { mode: "frozen", cycles: 0 },
  }),
  "5 turns": (n) => ({ turns: 5 * n }),
  "40 tasks of 50 turns": (n) => ({
    tasks: 40 * n,
    turns: 50,
    config: { mode: "frozen", rollout: { maxTurns: 50, concurrency: 16 } },
  }),
  "4 cycles": (n) => ({ config: { cycles: 4 * n } }),
  "90 memories": (n) => ({ remembered: 90 * n, turns: 5, config: { mode: "frozen" } }),
  "100 tools": (n) => ({ tools: 100 * n, turns: 5, config: { mode: "frozen" } }),
};

const STORED = [
  "SELECT id, reward, status, turn_count, prompt_tokens FROM trajectories ORDER BY id",
  "SELECT id, shipped, reason, pair_ids, effect_low, effect_high, manifest, diff FROM candidates ORDER BY id",
  "SELECT cycle, harness_version, model_version, test_reward, harness_note, model_note FROM cycles ORDER BY cycle",
];

async function measure(path: string, world: World): Promise<Record<string, number | string>> {
  const coevo: typeof import("../../index.ts") = await import(process.env.COEVO ?? "../../index.ts");
  const [dir, policy] = [join(dirname(path), "campaign"), scriptedPolicy(world)];
  const seconds: Record<string, number> = {};
  let last = process.cpuUsage();
  function lap(name: string): void {
    const { user, system } = process.cpuUsage(last);
    seconds[name] = (seconds[name] ?? 0) + (user + system) / 1e6;
    last = process.cpuUsage();
  }
  await coevo.initCampaign(join(dirname(path), "new"));
  lap("init");
  const config = await coevo.loadConfig(path);
  await coevo.loadTasks(config.tasks);
  lap("load");
  const { problems } = await coevo.dryRun(config, dir);
  if (problems.length > 0) throw new Error(problems.join("\n"));
  lap("dry-run");
  await coevo.runCampaign(config, {
    dir,
    policy,
    onEvent: (event) => event.type === "step" && lap(event.step),
  });
  lap("measure");
  await coevo.runCampaign(config, { dir, policy });
  lap("resume");
  const evaluation = await coevo.evaluate(config, { dir, policy });
  lap("eval");
  const MiB = process.resourceUsage().maxRSS >> 10;
  const buffer = await coevo.ReplayBuffer.open(dir);
  const stored = await Promise.all(STORED.map((sql) => buffer.query(sql))).finally(() => buffer.close());
  const all = Object.values(seconds).reduce((sum, part) => sum + part);
  return {
    ...Object.fromEntries(Object.entries({ ...seconds, all }).map(([name, time]) => [name, time.toFixed(2)])),
    MiB,
    episodes: stored[0].length,
    "MB asked": (policy.characters / 1e6).toFixed(1),
    result: hashOf(stored, evaluation).slice(0, 8),
  };
}

const COLUMNS =
  "init,load,dry-run,collect,evolve,train,measure,resume,eval,all,MiB,episodes,MB asked,result".split(",");
const wanted = process.argv.slice(2);
if (wanted[0] === "--one") {
  console.log(JSON.stringify(await measure(wanted[1], JSON.parse(wanted[2]))));
} else {
  const line = (name: string, cells: unknown[]): void =>
    console.log(name.padEnd(31) + cells.map((cell) => String(cell ?? "").padStart(9)).join(""));
  line("CPU seconds", COLUMNS);
  for (const [name, worldOf] of Object.entries(CASES)) {
    for (const n of wanted.length === 0 || wanted.includes(name) ? [1, 10] : []) {
      const root = mkdtempSync(join(tmpdir(), "coevo-scale-"));
      try {
        const one = [process.argv[1], "--one", writeWorld(root, worldOf(n)), JSON.stringify(worldOf(n))];
        const row = JSON.parse(String(execFileSync(process.execPath, [...process.execArgv, ...one])));
        line(
          `${name} x${n}`,
          COLUMNS.map((column) => row[column]),
        );
      } finally {
        rmSync(root, { recursive: true });
      }
    }
  }
}
