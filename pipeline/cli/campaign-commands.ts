/** `coevo run` and `status`. */
import { type Command, Option } from "commander";
import { dirOption, setOption } from "./options.ts";

interface RunFlags {
  dir: string;
  cycles?: string;
  mode?: string;
  seed?: string;
  set?: string[];
  dryRun?: boolean;
  json?: boolean;
}

async function run(path: string, flags: RunFlags): Promise<void> {
  const { loadConfig } = await import("../config.ts");
  const { checkCampaign, runCampaign } = await import("../campaign.ts");
  const shorthands = (["cycles", "mode", "seed"] as const).flatMap((key) =>
    flags[key] ? `${key}=${flags[key]}` : [],
  );
  const config = await loadConfig(path, [...(flags.set ?? []), ...shorthands]);
  if (flags.dryRun) {
    const { harness, sizes } = await checkCampaign(config, flags.dir);
    const plan = { config, harnessVersion: harness.version, tasks: sizes };
    const { stringify } = await import("yaml");
    console.log(flags.json ? JSON.stringify(plan) : stringify(plan).trimEnd());
    return;
  }
  const { progressTo } = await import("./progress.ts");
  const { cycleTable, nextCommands, statusNotes } = await import("./summary.ts");
  const { campaignStatus } = await import("../status.ts");
  const cycles = await runCampaign(config, { dir: flags.dir, onEvent: progressTo(process.stderr) });
  if (flags.json) return console.log(JSON.stringify(cycles));
  const notes = statusNotes(flags.dir, await campaignStatus(flags.dir));
  const next = nextCommands(flags.dir, process.argv.slice(2), cycles[cycles.length - 1]);
  console.log([cycleTable(cycles), ...notes, next].join("\n\n"));
}

async function status(flags: { dir: string; json?: boolean }): Promise<void> {
  const { campaignStatus } = await import("../status.ts");
  const { cycleTable, statusNotes } = await import("./summary.ts");
  const status = await campaignStatus(flags.dir);
  if (flags.json) return console.log(JSON.stringify(status));
  const { state, mode, planned, trajectories, cycles } = status;
  const done = Math.max(0, cycles.length - 1);
  console.log(`${state}: ${done} of ${planned} cycles, mode ${mode}, ${trajectories} trajectories`);
  if (cycles.length > 0) console.log(`\n${cycleTable(cycles)}`);
  for (const note of statusNotes(flags.dir, status)) console.log(`\n${note}`);
  if (state === "stopped") console.log("\nThe same coevo run command goes on from here.");
}

export function addCampaignCommands(program: Command): void {
  program
    .command("run")
    .description("run a campaign, or go on with one")
    .argument("<config>", "a YAML file")
    .addOption(dirOption())
    .option("--cycles <n>", "run until this many cycles exist")
    .addOption(
      new Option("--mode <mode>", "what to improve").choices([
        "co-evolve",
        "harness-only",
        "model-only",
        "frozen",
      ]),
    )
    .option("--seed <n>", "the campaign's seed")
    .addOption(setOption())
    .option("--dry-run", "check the config, tasks and harness, print the settings, and run nothing")
    .option("--json", "print the cycles as JSON")
    .action(run);
  program
    .command("status")
    .description("show where a campaign stands")
    .addOption(dirOption())
    .option("--json", "print JSON")
    .action(status);
}
