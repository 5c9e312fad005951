/** The endpoint as a process, and a campaign on it. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ReplayBuffer } from "../../buffer/buffer.ts";

export const HERE = import.meta.dirname;
export const EPISODE: Record<"system" | "prompt" | "tool" | "page", string> = JSON.parse(
  readFileSync(join(HERE, "episode.json"), "utf8"),
);

const root = mkdtempSync(join(tmpdir(), "coevo-bench-"));
process.on("exit", () => rmSync(root, { recursive: true }));
export const scratch = (): string => mkdtempSync(join(root, "run-"));

/** A TypeScript program that ends with this one. */
export function start(path: string, ...args: unknown[]) {
  const child = spawn(process.execPath, ["--import", "tsx", path, ...args.map(String)]);
  process.on("exit", () => child.kill("SIGKILL"));
  return child;
}

export async function startEndpoint(turns: number, { latency = 0, gathering = 0 } = {}) {
  const [port] = await once(start(join(HERE, "endpoint.ts"), turns, latency, gathering).stdout, "data");
  const origin = `http://127.0.0.1:${Number(port)}`;
  return { url: `${origin}/v1`, count: async (): Promise<number> => (await fetch(`${origin}/count`)).json() };
}

/** The path of a frozen campaign's config. Its cycle 0 runs each of `episodes` test tasks once. */
export function configFor(url: string, episodes: number, concurrency: number, settings: object = {}): string {
  const folder = scratch();
  const splits = [...Array(episodes).fill("test"), ...Array(16).fill("train"), "validation"];
  const rows = splits.map((split, i) => JSON.stringify({ prompt: `${EPISODE.prompt}${i}?`, split }));
  writeFileSync(join(folder, "tasks.jsonl"), rows.join("\n"));
  mkdirSync(join(folder, "harness"));
  writeFileSync(join(folder, "harness/system.md"), EPISODE.system);
  const config = {
    tasks: { file: "tasks.jsonl", module: join(HERE, "environment.ts") },
    harness: "harness",
    policy: { provider: "openai", baseUrl: url, model: "instant", concurrency },
    rollout: { concurrency },
    mode: "frozen",
    cycles: 0,
    ...settings,
  };
  writeFileSync(join(folder, "coevo.yaml"), JSON.stringify(config));
  return join(folder, "coevo.yaml");
}

export function expectEqual(what: string, found: number, wanted: number): void {
  if (found !== wanted) throw new Error(`${what}: ${found}, not ${wanted}`);
}

export async function expectStored(dir: string, episodes: number, turns: number): Promise<void> {
  const buffer = await ReplayBuffer.open(dir);
  const [stored] = await buffer.query<{ solved: number; turns: number }>(
    "SELECT sum(reward) AS solved, (SELECT count(*) FROM turns) AS turns FROM trajectories",
  );
  await buffer.close();
  expectEqual("solved episodes stored", stored.solved, episodes);
  expectEqual("turns stored", stored.turns, episodes * turns);
}
