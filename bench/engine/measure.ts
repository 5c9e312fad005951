/** What the benchmark's parts share: the campaign they draw on, the clock, and the rows of the table. */
import { writeFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import type { ReplayBuffer } from "../../dist/buffer/buffer.js";
import type { EmbeddedModel } from "../../dist/models/embedded/embedded.js";
import type { Config } from "../../dist/pipeline/config.js";

export const ROOT = join(import.meta.dirname, "../..");
export const THREADS = availableParallelism();

export interface Bench {
  /** A finished campaign. */
  dir: string;
  config: Config;
  buffer: ReplayBuffer;
  model: EmbeddedModel;
  scratch: string;
  /** False times coevo alone. */
  peers: boolean;
}

export interface Timing {
  name: string;
  seconds: number;
  cpu: number;
}

export type Row = [
  work: string,
  peer: string,
  peerTime: string,
  ownTime: string,
  ratio: string,
  target: string,
  met: string,
];

export const inSeconds = (seconds: number): string => `${seconds.toFixed(2)} s`;

export async function timed<T>(name: string, action: () => Promise<T>): Promise<Timing & { result: T }> {
  const [start, before] = [performance.now(), process.cpuUsage()];
  const result = await action();
  const { user, system } = process.cpuUsage(before);
  return { name, seconds: (performance.now() - start) / 1e3, cpu: (user + system) / 1e6, result };
}

/** Every timing goes to stderr, those that lost to a faster setting too. */
export function note({ name, seconds, cpu }: Timing, remark: string): void {
  console.error(`  ${name}: ${inSeconds(seconds)}, CPU ${inSeconds(cpu)}; ${remark}`);
}

/** Compares coevo with the fastest of `peers`. A row without a target is only reported. */
export function rowOf(work: string, own: Timing, peers: Timing[], target?: number): Row {
  if (peers.length === 0) return [work, "", "", inSeconds(own.seconds), "", "", ""];
  const peer = peers.reduce((a, b) => (a.seconds < b.seconds ? a : b));
  const ratio = peer.seconds / own.seconds;
  const [goal, met] = target ? [`${target}x`, ratio >= target ? "yes" : "NO"] : ["", ""];
  return [
    work,
    peer.name,
    inSeconds(peer.seconds),
    inSeconds(own.seconds),
    `${ratio.toFixed(2)}x`,
    goal,
    met,
  ];
}

/** Gives a peer's script its job as a JSON file, and takes the JSON that it prints last. */
export async function python<T>({ scratch }: Bench, script: string, job: object): Promise<T> {
  const path = join(scratch, "job.json");
  await writeFile(path, JSON.stringify({ ...job, threads: THREADS }));
  const { stdout } = await execa(process.env.PYTHON ?? "python3", [join(import.meta.dirname, script), path], {
    env: { PYTHONPATH: join(ROOT, "integrations") },
    lines: true,
  });
  return JSON.parse(stdout[stdout.length - 1]);
}
