import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import type { Manifest } from "../../buffer/folder.ts";

export const ROOT = join(import.meta.dirname, "../..");

/** Its name holds what DuckDB could take for a glob, a partition or the end of a string. */
export function scratch(): string {
  const dir = mkdtempSync(join(tmpdir(), "coevo-cycle=7 [it's]-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export async function openBuffer(dir = scratch()): Promise<ReplayBuffer> {
  const buffer = await ReplayBuffer.open(dir, { create: true });
  onTestFinished(() => buffer.close());
  return buffer;
}

export function manifestOf(dir: string): Manifest {
  return JSON.parse(readFileSync(join(dir, "buffer/manifest.json"), "utf8"));
}

export function write(dir: string, name: string, data: string | Uint8Array): string {
  const path = join(dir, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, data);
  return path;
}

/** The first column of a query's result. */
export async function column(buffer: ReplayBuffer, sql: string): Promise<unknown[]> {
  return (await buffer.query(sql)).map((row) => Object.values(row)[0]);
}

export interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Runs the CLI, after the shell command `before` if there is one. */
export function coevo(args: string[], { stdin = "", before = "true" } = {}): Promise<Outcome> {
  const command = [process.execPath, "--import", "tsx", "pipeline/cli/main.ts", ...args];
  return new Promise((resolve) => {
    const child = execFile(
      "sh",
      ["-c", `${before} && exec "$@"`, "sh", ...command],
      { cwd: ROOT },
      (_, stdout, stderr) => resolve({ code: child.exitCode, stdout, stderr }),
    );
    child.stdin?.end(stdin);
  });
}
