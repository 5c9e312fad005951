/** A campaign that is killed again and again must end as one that never was. Usage: kills.js FOLDER [KILLS] [SEED] */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { writeFolder } from "../../core/files.ts";
import { randomOf } from "../../core/random.ts";
import { readSafetensors } from "../../models/embedded/safetensors.ts";
import { campaignStatus } from "../../pipeline/status.ts";
import { tinyFiles } from "../../tests/support/tiny-model.ts";
import { runKilled, runWhole } from "./lives.ts";

const [root, kills = "100", seed = "0"] = process.argv.slice(2);
const random = randomOf("kills", seed);
const COLOURS = ["red", "green", "blue"];

/** Gives the config, and the folders of the unbroken and the killed campaign. */
async function prepare(
  name: string,
  settings: object,
  files: Record<string, string> = {},
): Promise<string[]> {
  const tasks = Object.entries({ train: 12, validation: 32, test: 16 }).flatMap(([split, size]) =>
    Array.from({ length: size }, (_, i) => {
      const answer = COLOURS[i % 3];
      return JSON.stringify({ id: `${split}-${i}`, prompt: `${split} ${i} is ${answer}`, answer, split });
    }),
  );
  const config = {
    tasks: { file: "tasks.jsonl" },
    harness: "harness",
    collect: { tasks: 12, samples: 4 },
    ...settings,
  };
  await writeFolder(join(root, name), {
    "coevo.yaml": JSON.stringify(config),
    "tasks.jsonl": tasks.join("\n"),
    "harness/system.md": "Answer.",
    ...files,
  });
  return ["coevo.yaml", "whole", "killed"].map((part) => join(root, name, part));
}

async function query<T>(dir: string, sql: string): Promise<T[]> {
  const buffer = await ReplayBuffer.open(dir);
  return buffer.query<T>(sql).finally(() => buffer.close());
}

const linesOf = (path: string): string[] =>
  existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];

async function storedCalls(dir: string): Promise<string[]> {
  if (!existsSync(join(dir, "campaign.json"))) return [];
  const rows = await query<{ key: string }>(
    dir,
    "SELECT completion_ids[1]::TEXT AS key FROM turns WHERE NOT replayed UNION ALL SELECT split_part(reply, ' ', 1) FROM meta_calls",
  );
  return rows.map(({ key }) => key);
}

async function scripted(): Promise<void> {
  const [config, whole, killed] = await prepare("scripted", {
    policy: { provider: "embedded", model: "scripted" },
    cycles: 4,
    evolve: { agent: "policy", candidates: 2, tasks: 3, lookups: 1 },
    rollout: { concurrency: 2 },
    hook: { run: ["sh", "-c", 'cat >> "$0"', "./notices.jsonl"] },
  });
  const timeline = await runWhole(config, whole);
  const needed = linesOf(`${whole}.calls`);
  let [stored, paid]: [string[], number] = [[], 0];
  /** What was stored before a life and what was paid for in it may not exceed what the unbroken run needed. */
  async function audit(): Promise<void> {
    const calls = linesOf(`${killed}.calls`);
    const left = new Map<string, number>();
    for (const key of needed) left.set(key, (left.get(key) ?? 0) + 1);
    for (const key of [...stored, ...calls.slice(paid)]) {
      assert.ok(left.get(key), `the call ${key} was paid for again, or is not one of the unbroken run`);
      left.set(key, (left.get(key) as number) - 1);
    }
    [stored, paid] = [await storedCalls(killed), calls.length];
  }
  const hits = await runKilled(config, killed, timeline, { kills: Number(kills), random, afterKill: audit });
  assert.equal((await campaignStatus(killed)).state, "killed");
  await runWhole(config, killed);
  await audit();

  const views = ["trajectories", "turns", "candidates", "meta_calls", "updates", "usage", "advantages"];
  for (const rows of [...views.map((view) => `FROM ${view}`), "SELECT * EXCLUDE (seconds) FROM cycles"]) {
    const [ours, theirs] = await Promise.all(
      [killed, whole].map((dir) => query(dir, `${rows} ORDER BY ALL`)),
    );
    assert.ok(theirs.length > 0, rows);
    assert.deepEqual(ours, theirs, rows);
  }
  const { cycles, spent, trajectories } = await campaignStatus(killed);
  assert.deepEqual(
    cycles.map(({ testSuccess }) => testSuccess),
    [0.25, 0.5, 0.75, 0.75, 0.75],
  );
  assert.equal(linesOf(join(killed, "metrics.jsonl")).length, cycles.length);
  const counted = spent.campaign.calls;
  assert.ok(counted >= paid && counted <= paid + Number(kills), `${counted} calls counted, ${paid} paid for`);
  const notices = linesOf(join(root, "scripted", "notices.jsonl")).map((line) => JSON.parse(line));
  const shipsOf = (dir: string) =>
    notices.filter((notice) => notice.dir === dir && notice.event === "shipped");
  const distinct = [...new Map(shipsOf(killed).map(({ id, message }) => [id, message])).values()];
  assert.deepEqual(
    distinct,
    shipsOf(whole).map(({ message }) => message),
  );
  for (const step of ["collect", "evolve", "train", "measure"])
    assert.ok(hits[step], `no kill fell in ${step}`);
  console.log(
    `scripted: kills ${JSON.stringify(hits)}; ${trajectories} trajectories, all decisions and the curve are equal`,
  );
  console.log(
    `  calls: ${needed.length} unbroken, ${paid} paid for, ${counted} counted by the budget; no stored one paid again`,
  );
  console.log(
    `  ship notices: ${distinct.length}, none lost, ${shipsOf(killed).length - distinct.length} repeated under the same id`,
  );
}

async function embedded(): Promise<void> {
  await writeFolder(join(root, "tiny"), tinyFiles());
  const [config, whole, killed] = await prepare(
    "embedded",
    {
      policy: { provider: "embedded", model: "../tiny" },
      mode: "model-only",
      cycles: 2,
      rollout: { maxTokens: 12, concurrency: 8 },
    },
    { "harness/processors/constrain-answer.yaml": `choices: [${COLOURS}]` },
  );
  const hits = await runKilled(config, killed, await runWhole(config, whole), { kills: 7, random });
  await runWhole(config, killed);
  const [ours, theirs] = await Promise.all(
    [killed, whole].map(async (dir) => {
      const updates = await query<{ version: string; parent: string }>(
        dir,
        "SELECT model_version AS version, parent_version AS parent FROM updates ORDER BY cycle",
      );
      // So the last update began from a saved adapter and optimiser state.
      assert.equal(updates[1].parent, updates[0].version);
      const weights = await readSafetensors(
        join(dir, "models", updates[1].version, "adapter_model.safetensors"),
      );
      // The B matrices start at zero, so all that is in them was learnt.
      return [...weights].filter(([name]) => name.includes("lora_B")).flatMap(([, { data }]) => [...data]);
    }),
  );
  const gap = Math.hypot(...ours.map((value, i) => value - theirs[i])) / Math.hypot(...theirs);
  console.log(
    `embedded: kills ${JSON.stringify(hits)}; the adapters differ by ${gap.toExponential(1)} of what was learnt`,
  );
  assert.ok(gap < 1e-3);
}

await Promise.all([scripted(), embedded()]);
