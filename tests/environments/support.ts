import { spawnSync } from "node:child_process";

/** A process that has ended and waits for its parent counts as gone. */
export const isAlive = (pid) =>
  /^[^Z]/.test(spawnSync("ps", ["-o", "stat=", "-p", `${pid}`], { encoding: "utf8" }).stdout.trim());
