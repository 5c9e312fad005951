/** `coevo export` and `coevo train`. */
import { type Command, InvalidArgumentError, Option } from "commander";
import type { ExportOptions } from "../../grpo/export/export.ts";
import { FORMATS } from "../../grpo/export/formats.ts";
import { dirOption, wholeNumber } from "./options.ts";
import { progressTo } from "./progress.ts";
import { stopSignal } from "./stop.ts";
import { cycleTable } from "./summary.ts";

function cycles(text: string): [number, number] {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(text) ?? [];
  if (!first) throw new InvalidArgumentError("Give a cycle like 3, or a range like 2-5.");
  return [Number(first), Number(last)];
}

type ExportFlags = Omit<ExportOptions, "window" | "cycles"> & {
  dir: string;
  json?: boolean;
  window?: number | "all";
  cycle?: [number, number];
};

async function exportCommand({ dir, json, window, cycle, ...flags }: ExportFlags): Promise<void> {
  const { exportBatch } = await import("../export.ts");
  const manifest = await exportBatch(dir, {
    ...flags,
    cycles: cycle,
    window: window === "all" ? null : window,
  });
  if (json) return console.log(JSON.stringify(manifest));
  const { groups, episodes, rows, tokens, lossTokens } = manifest.counts;
  const size = rows > 0 ? ` as ${rows} rows of ${tokens} tokens, ${lossTokens} with loss,` : "";
  console.log(`Exported ${episodes} episodes in ${groups} groups${size} to ${flags.out}`);
  for (const [reason, count] of Object.entries(manifest.leftOut))
    console.log(`  left out ${count} episodes: ${reason}`);
  if (manifest.turnsLeftOut > 0)
    console.log(`  left out ${manifest.turnsLeftOut} turns that the format cannot reproduce`);
}

async function trainCommand({ dir, json }: { dir: string; json?: boolean }): Promise<void> {
  const { trainCampaign } = await import("../campaign.ts");
  const record = await trainCampaign({ dir, onEvent: progressTo(process.stderr), signal: stopSignal() });
  console.log(json ? JSON.stringify(record) : cycleTable([record]));
}

export function addTrainingCommands(program: Command): void {
  program
    .command("export")
    .description("write GRPO groups for another trainer")
    .addOption(
      new Option("--format <format>", "the layout").choices(Object.keys(FORMATS)).makeOptionMandatory(),
    )
    .requiredOption("--out <path>", "a file with the format's extension, or a folder")
    .addOption(dirOption())
    .option("--window <n>", 'the last n cycles, or "all" (default: the campaign\'s)', (text) =>
      text === "all" ? text : wholeNumber(1)(text),
    )
    .addOption(
      new Option("--cycle <n>", "one cycle, or a range like 2-5").argParser(cycles).conflicts("window"),
    )
    .option("--harness-version <version>", "only this harness")
    .option("--model-version <version>", "only this model")
    .option("--where <condition>", "a SQL condition on the trajectories view")
    .option("--tokenizer <name>", "which one, where there are several")
    .option("--max-age <updates>", "leave out episodes that are more model updates old", wholeNumber(0))
    .addOption(new Option("--group-by <key>", "what makes a group").choices(["task", "task-and-harness"]))
    .addOption(new Option("--scale <scale>", "what advantages are divided by").choices(["std", "none"]))
    .option("--keep-equal", "keep groups whose rewards are all equal")
    .option("--shard-tokens <n>", "start a new file after about this many tokens", wholeNumber(1))
    .option("--json", "print the manifest")
    .action(exportCommand);
  program
    .command("train")
    .description("add a cycle that is one model update from the buffer as it stands")
    .addOption(dirOption())
    .option("--json", "print the cycle as JSON")
    .action(trainCommand);
}
