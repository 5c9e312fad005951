/** Ends our programs' process groups and removes our temporary folders, even when we are killed outright. */
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { resolve } from "node:path";

/** Its input ends when we do. */
const SCRIPT = `
  $1 == "add" { groups[$2] }
  $1 == "drop" { delete groups[$2] }
  END {
    for (group in groups) system("kill -s KILL -- -" group)
    system(ENVIRON["CLEAN"])
  }`;
/** The shell takes the path from a variable, so no character in it needs quoting. */
const CLEAN = `rm -rf -- "\${SCRATCH:?}"*`;

const unique = (): string => randomBytes(6).toString("hex");
/** How the paths of this process's temporary folders start. */
const SCRATCH = resolve(tmpdir(), `coevo-${unique()}-`);

let input: Socket | undefined;

function start(): Socket {
  const watchdog = spawn("awk", [SCRIPT], {
    cwd: "/",
    env: { PATH: process.env.PATH, CLEAN, SCRATCH },
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // A system without awk goes without it.
  for (const part of [watchdog, watchdog.stdin]) part.on("error", () => {});
  watchdog.unref();
  return (watchdog.stdin as Socket).unref();
}

/** Gives a function to call once the group has ended. */
export function watchGroup(group: number): () => void {
  input ??= start();
  input.write(`add ${group}\n`);
  return () => void input?.write(`drop ${group}\n`);
}

/** A path for a temporary folder. Remove it after use; one that is left goes when this process does. */
export function scratchPath(kind: string): string {
  input ??= start();
  return `${SCRATCH}${kind}-${unique()}`;
}

/** Makes a private folder at a `scratchPath`. */
export function scratchFolder(kind: string): string {
  const path = scratchPath(kind);
  mkdirSync(path, { mode: 0o700 });
  return path;
}
