import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { loadConfig } from "../../pipeline/config.ts";
import { loadTasks } from "../../tasks/sources.ts";
import { scratch, write } from "../buffer/setup.ts";

/** The environment of a config with these `tasks`, in a new folder with these files. */
export async function load(tasks, files = {}, dir = scratch()) {
  for (const [name, data] of Object.entries(files)) write(dir, name, data);
  write(dir, "coevo.yaml", JSON.stringify({ tasks, harness: "harness" }));
  const environment = await loadTasks((await loadConfig(join(dir, "coevo.yaml"))).tasks);
  onTestFinished(() => environment.close?.());
  return environment;
}

export async function start(environment, index = 0) {
  const session = await environment.start(environment.tasks[index]);
  onTestFinished(() => session.close?.());
  return session;
}

export const jsonl = (...rows) => rows.map((row) => JSON.stringify(row)).join("\n");

export function isAlive(pid) {
  try {
    // A zombie has ended, and only waits to be reaped.
    return !execFileSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).startsWith("Z");
  } catch (error) {
    if (error.status === 1) return false;
    throw error;
  }
}
