/** `coevo harness` and `coevo eval`. */
import { type Command, Option } from "commander";
import { type CandidateRecord, SPLITS } from "../../core/types.ts";
import type { EvalOptions, Evaluation } from "../evaluate.ts";
import { inert, inertLines, percent } from "../text.ts";
import { dirOption, repeatable, setOption, wholeNumber } from "./options.ts";
import { progressTo } from "./progress.ts";
import { usageTable } from "./summary.ts";
import { renderTable } from "./table.ts";

interface Flags {
  dir: string;
  json?: boolean;
}

const library = () => import("../harnesses.ts");
const NAME = "a version, a candidate's id, a cycle's number, seed or current";
const REJECTED = {
  critic: "refused untried",
  screen: "rejected on train tasks",
  gate: "rejected at the gate",
};

function entryOf(record: CandidateRecord): string {
  const { id, cycle, edit, shipped, approval, stage, reason, risk, verdict, serves } = record;
  const fate = shipped ? `shipped as ${serves}` : approval ? `approval ${approval}` : REJECTED[stage];
  const lines = [`cycle ${cycle}  ${id}  ${edit}${risk ? ` (${risk} risk)` : ""}`, `  ${fate}: ${reason}`];
  if (verdict) {
    const fixes = `fixes: precision ${percent(record.fixPrecision)}, recall ${percent(record.fixRecall)}`;
    const regressions = `regressions: precision ${percent(record.regressionPrecision)}, recall ${percent(record.regressionRecall)}`;
    lines.push(`  ${verdict}; ${fixes}; ${regressions}`);
  }
  return lines.map(inert).join("\n");
}

async function log({ dir, json }: Flags): Promise<void> {
  const records = await (await library()).harnessLog(dir);
  console.log(
    json ? JSON.stringify(records) : records.map(entryOf).join("\n") || "No edit has been proposed.",
  );
}

async function show(name: string | undefined, { dir, json }: Flags): Promise<void> {
  const { version, files } = await (await library()).findHarness(dir, name);
  const pages = Object.keys(files)
    .sort()
    .map((path) => `==> ${path} <==\n${files[path].trim()}`);
  console.log(json ? JSON.stringify({ version, files }) : inertLines([version, ...pages].join("\n\n")));
}

function reportOf(result: Evaluation): string {
  const { harnessVersion, modelVersion, split, tasks, reward, success, interval, statuses, error, usage } =
    result;
  const scores = {
    harness: harnessVersion,
    model: modelVersion,
    [`${split} tasks`]: tasks,
    reward,
    success: percent(success),
    "95% interval": interval?.map(percent).join(" to "),
    "tokens per success": result.tokensPerSuccess && Math.round(result.tokensPerSuccess),
  };
  const endings = Object.entries(statuses).map(([status, count]) => `${count} ${status}`);
  const errors = error === null ? "" : `\nErrors count in no score. The first: ${inert(error)}`;
  return [renderTable([scores]), usageTable(usage), `Episodes: ${endings.join(", ")}${errors}`].join("\n\n");
}

async function evaluate(
  path: string,
  flags: EvalOptions & { set?: string[]; json?: boolean },
): Promise<void> {
  const { loadConfig } = await import("../config.ts");
  const config = await loadConfig(path, flags.set);
  const result = await (await import("../evaluate.ts")).evaluate(config, {
    ...flags,
    onEvent: progressTo(process.stderr),
  });
  console.log(flags.json ? JSON.stringify(result) : reportOf(result));
  if (result.reward === null) process.exitCode = 1;
}

export function addHarnessCommands(program: Command): void {
  program
    .command("eval")
    .description("score a harness and a model, and store nothing")
    .argument("[config]", "a YAML file", "coevo.yaml")
    .option("--harness <folder>", "in place of the config's harness")
    .option("--dir <folder>", "take the current harness and model of this campaign")
    .addOption(new Option("--split <split>", "the tasks to run").choices(SPLITS).default("test"))
    .addOption(repeatable("--without <component>", "take a component out"))
    .option("--samples <n>", "episodes per task", wholeNumber(1, 999))
    .addOption(setOption())
    .option("--json", "print JSON")
    .action(evaluate);

  const harness = program.command("harness").description("read, export and choose a campaign's harnesses");
  const add = (name: string, description: string): Command =>
    harness.command(name).description(description).addOption(dirOption());
  add("log", "list the proposed edits, and what became of each").option("--json", "print JSON").action(log);
  add("show", "print a harness's files")
    .argument("[harness]", NAME)
    .option("--json", "print JSON")
    .action(show);
  add("diff", "show what a candidate changed, or how two harnesses differ")
    .argument("[from]", `${NAME} (default: seed)`)
    .argument("[to]", "likewise (default: current)")
    .action(async (from, to, { dir }: Flags) => {
      process.stdout.write(inertLines(await (await library()).diffHarness(dir, from, to)));
    });
  add("export", "write a harness to a folder")
    .argument("[harness]", NAME)
    .requiredOption("--out <folder>", "a new or empty folder")
    .action(async (name, { dir, out }: Flags & { out: string }) => {
      console.log(`Wrote ${await (await library()).exportHarness(dir, out, name)} to ${out}.`);
    });
  add("rollback", "start the next cycle from an earlier harness")
    .argument("[harness]", `${NAME} (default: the one before the current)`)
    .action(async (name, { dir }: Flags) => {
      console.log(`The next cycle starts from ${await (await library()).rollBackHarness(dir, name)}.`);
    });
  add("approve", "ship the edit that waits for approval")
    .argument("<candidate>", "its id")
    .option("--refuse", "turn it down instead")
    .action(async (id, { dir, refuse }: Flags & { refuse?: boolean }) => {
      const { serves } = await (await library()).approveHarness(dir, id, { refuse });
      console.log(refuse ? `Refused ${id}.` : `Approved ${id}. The next cycle starts from ${serves}.`);
    });
}
