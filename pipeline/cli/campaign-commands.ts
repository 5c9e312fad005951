/** `coevo run`, `schedule` and `status`. */
import { type Command, Option } from "commander";
import { InputError } from "../../core/errors.ts";
import { MODES } from "../../core/types.ts";
import type { Config } from "../config.ts";
import { inertLines } from "../text.ts";
import { dirOption, setOption, wholeNumber } from "./options.ts";
import { progressTo } from "./progress.ts";
import { stopSignal } from "./stop.ts";
import { cycleTable, headline, nextCommands, outlookLines, statusNotes } from "./summary.ts";

interface RunFlags {
  dir: string;
  cycles?: string;
  mode?: string;
  seed?: string;
  set?: string[];
  once?: boolean;
  dryRun?: boolean;
  json?: boolean;
}

interface ScheduleFlags extends Pick<RunFlags, "dir" | "set"> {
  cron: string;
  timezone?: string;
  cycles?: number;
}

async function printPlan(config: Config, { dir, json }: RunFlags): Promise<void> {
  const plan = await (await import("../dry-run.ts")).dryRun(config, dir);
  const { stringify } = await import("yaml");
  console.log(
    json ? JSON.stringify(plan) : inertLines(stringify(plan, { aliasDuplicateObjects: false }).trimEnd()),
  );
  if (plan.problems.length > 0) throw new InputError(plan.problems.join("\n"));
}

async function run(path: string, flags: RunFlags): Promise<void> {
  const { loadConfig } = await import("../config.ts");
  const shorthands = (["cycles", "mode", "seed"] as const).flatMap((key) =>
    flags[key] ? `${key}=${flags[key]}` : [],
  );
  const config = await loadConfig(path, [...(flags.set ?? []), ...shorthands]);
  if (flags.dryRun) return printPlan(config, flags);
  const { runCampaign } = await import("../campaign.ts");
  const { campaignStatus } = await import("../status.ts");
  const { dir, once } = flags;
  const cycles = await runCampaign(config, {
    dir,
    once,
    onEvent: progressTo(process.stderr),
    signal: stopSignal(),
  });
  if (flags.json) return console.log(JSON.stringify(cycles));
  const notes = statusNotes(dir, await campaignStatus(dir));
  if (once) return console.log([cycleTable(cycles.slice(-1)), ...notes].join("\n\n"));
  const next = nextCommands(dir, process.argv.slice(2), cycles[cycles.length - 1]);
  console.log([cycleTable(cycles), ...notes, next].join("\n\n"));
}

async function schedule(path: string, { set, ...flags }: ScheduleFlags): Promise<void> {
  const { scheduleCampaign } = await import("../schedule/schedule.ts");
  await scheduleCampaign(path, {
    ...flags,
    overrides: set,
    onEvent: progressTo(process.stderr),
    signal: stopSignal(),
  });
}

async function status(flags: { dir: string; json?: boolean }): Promise<void> {
  const { campaignStatus } = await import("../status.ts");
  const status = await campaignStatus(flags.dir);
  if (flags.json) return console.log(JSON.stringify(status));
  const isCutShort = !status.schedule && ["stopped", "killed", "failed"].includes(status.state);
  const parts = [
    headline(status),
    status.cycles.length > 0 && cycleTable(status.cycles),
    outlookLines(status),
    ...statusNotes(flags.dir, status),
    isCutShort && "The same command goes on from here.",
  ];
  console.log(parts.filter(Boolean).join("\n\n"));
}

export function addCampaignCommands(program: Command): void {
  program
    .command("run")
    .description("run a campaign, or go on with one")
    .argument("[config]", "a YAML file", "coevo.yaml")
    .addOption(dirOption())
    .option("--cycles <n>", "run until this many cycles exist")
    .addOption(new Option("--mode <mode>", "what to improve").choices(MODES))
    .option("--seed <n>", "the campaign's seed")
    .addOption(setOption())
    .addOption(new Option("--once", "add one cycle and exit, for cron, systemd or CI").conflicts("cycles"))
    .option("--dry-run", "check the config, tasks, tools and endpoints, print the plan, and write nothing")
    .option("--json", "print the cycles as JSON")
    .action(run);
  program
    .command("schedule")
    .description("stay running, and add one cycle at each tick")
    .argument("[config]", "a YAML file, which is read again at each tick", "coevo.yaml")
    .requiredOption("--cron <expression>", 'the ticks, like "0 3 * * *"')
    .option("--timezone <name>", "like Europe/Berlin (default: this machine's)")
    .addOption(dirOption())
    .option("--cycles <n>", "end once this many cycles exist (default: never)", wholeNumber(1))
    .addOption(setOption())
    .action(schedule);
  program
    .command("status")
    .description("show where a campaign stands")
    .addOption(dirOption())
    .option("--json", "print JSON")
    .action(status);
}
