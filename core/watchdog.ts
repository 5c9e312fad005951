/** Ends our programs' process groups when we are killed outright, and so get no chance to. */
import { spawn } from "node:child_process";
import type { Socket } from "node:net";

/** Its input ends when we do. */
const SCRIPT = `
  $1 == "add" { groups[$2] }
  $1 == "drop" { delete groups[$2] }
  END { for (group in groups) system("kill -s KILL -- -" group) }`;

let input: Socket | undefined;

function start(): Socket {
  const watchdog = spawn("awk", [SCRIPT], {
    cwd: "/",
    env: { PATH: process.env.PATH },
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
