import { spawnSync } from "node:child_process";
import { onTestFinished } from "vitest";
import { loadTasks, TaskSettings } from "../../tasks/sources.ts";

/** A process that has ended and waits for its parent counts as gone. */
export const isAlive = (pid) =>
  /^[^Z]/.test(spawnSync("ps", ["-o", "stat=", "-p", `${pid}`], { encoding: "utf8" }).stdout.trim());

export async function load(settings) {
  const environment = await loadTasks(TaskSettings.parse(settings));
  onTestFinished(() => environment.close?.());
  return environment;
}
