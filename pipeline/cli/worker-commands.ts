/** `coevo worker`. */
import type { Command } from "commander";
import { inertLines } from "../text.ts";
import { setOption, wholeNumber } from "./options.ts";
import { progressTo } from "./progress.ts";

async function work(path: string, flags: { set?: string[]; concurrency?: number }): Promise<void> {
  const { loadConfig } = await import("../config.ts");
  const { runWorker } = await import("../executor.ts");
  const log = (line: string): void => console.error(inertLines(line));
  const stopping = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) {
    // npx and terminals often deliver a signal twice, and the second must not kill it.
    process.on(signal, () => {
      stopping.abort();
      // A call that was given up may hold the process for as long as its timeout.
      setTimeout(() => process.exit(), 2000).unref();
    });
  }
  await runWorker(await loadConfig(path, flags.set), {
    concurrency: flags.concurrency,
    signal: stopping.signal,
    onEvent: progressTo(process.stderr),
    log,
  });
}

export function addWorkerCommands(program: Command): void {
  program
    .command("worker")
    .description("run episodes for the campaigns on the config's queue")
    .argument("[config]", "a YAML file with the campaign's tasks and models", "coevo.yaml")
    .option(
      "--concurrency <n>",
      "episodes at a time (default: policy.concurrency, or 32)",
      wholeNumber(1, 9999),
    )
    .addOption(setOption())
    .action(work);
}
