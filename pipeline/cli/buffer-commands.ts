/** `coevo sql`, `import` and `prune`. */
import { text } from "node:stream/consumers";
import { type Command, Option } from "commander";
import type * as Buffers from "../../buffer/buffer.ts";
import type { ImportOptions, ImportResult } from "../../buffer/import/import.ts";
import { InputError } from "../../core/errors.ts";
import { SPLITS } from "../../core/types.ts";
import { inert } from "../text.ts";
import { dirOption, wholeNumber } from "./options.ts";
import { FORMATS, type OutputOptions, printQuery, printSchema } from "./query-output.ts";

const withBuffer: typeof Buffers.withBuffer = async (...args) =>
  (await import("../../buffer/buffer.ts")).withBuffer(...args);

async function sql(
  query: string | undefined,
  options: OutputOptions & { dir: string; schema?: true },
): Promise<void> {
  if (options.schema) return withBuffer(options.dir, (buffer) => printSchema(buffer, options));
  const statement =
    query === "-" || (query === undefined && !process.stdin.isTTY) ? await text(process.stdin) : query;
  if (!statement?.trim())
    throw new InputError("Give a query, as an argument or on stdin, or list the views with --schema.");
  await withBuffer(options.dir, (buffer) => printQuery(buffer, statement, options));
}

function notesOn({ withoutReward, withoutTokenizer, heldOut, skipped }: ImportResult): string[] {
  const held = Object.entries(heldOut);
  return [
    withoutReward > 0 && `${withoutReward} without a reward.`,
    withoutTokenizer > 0 &&
      `${withoutTokenizer} with token ids but no --tokenizer, which will not train unless pruned and imported again with it.`,
    held.length > 0 &&
      `Kept ${held.length} task(s) out of train for having the id or prompt of a held-out task, such as ${held[0][1]}.`,
    skipped.length > 0 &&
      `Passed over ${skipped.length} file(s) without finished trajectories, such as ${skipped[0]}.`,
  ].filter((note) => note !== false);
}

async function importPaths(
  paths: string[],
  options: ImportOptions & { dir: string; json?: true },
): Promise<void> {
  const { importTrajectories } = await import("../import.ts");
  const result = await withBuffer(options.dir, (buffer) => importTrajectories(buffer, paths, options), {
    create: true,
  });
  if (options.json) return console.log(JSON.stringify(result));
  const counts = (tally: object): string =>
    Object.entries(tally)
      .map(([name, count]) => `${count} ${name}`)
      .join(", ");
  console.log(`Read ${counts(result.formats)}: ${counts(result.splits)}.`);
  console.log(`Added ${result.added} at cycle ${result.cycle}; ${result.alreadyStored} were already stored.`);
  for (const note of notesOn(result)) console.error(inert(note));
}

interface PruneOptions {
  dir: string;
  beforeCycle?: number;
  where?: string;
  damaged?: true;
  dryRun?: true;
}

async function prune({ dir, beforeCycle, where, damaged, dryRun }: PruneOptions): Promise<void> {
  const conditions = [beforeCycle !== undefined && `cycle < ${beforeCycle}`, where && `(${where}\n)`].filter(
    Boolean,
  );
  if (!damaged && conditions.length === 0)
    throw new InputError("Say what to delete: --before-cycle, --where or --damaged.");
  const condition = conditions.join(" AND ");
  await withBuffer(dir, async (buffer) => {
    if (damaged) {
      const { files, lost } = await buffer.pruneDamaged();
      const losses = Object.entries(lost).map(([view, rows]) => `${rows} ${view}`);
      console.log(`Set aside ${files.length} damaged segment(s); lost ${losses.join(", ") || "nothing"}.`);
    } else if (dryRun) {
      const [{ n }] = await buffer.query<{ n: number }>(
        `SELECT count(*) AS n FROM trajectories WHERE ${condition}`,
      );
      console.log(`Would delete ${n} trajectories.`);
    } else console.log(`Deleted ${await buffer.prune(condition)} trajectories.`);
  });
}

export function addBufferCommands(program: Command): void {
  program
    .command("sql")
    .description("query the replay buffer, also while a campaign runs")
    .argument("[query]", "one read-only DuckDB query; without it, or as -, it is read from stdin")
    .addOption(dirOption())
    .addOption(new Option("--format <format>", "default: the extension of --out, or table").choices(FORMATS))
    .option("--out <path>", "write to a file")
    .option("--schema", "list the views and their columns")
    .action(sql);

  program
    .command("import")
    .description(
      "add ATIF, Harbor, tau-bench, NeMo Gym, SWE-agent or OpenAI-style trajectories to the buffer",
    )
    .argument("<paths...>", "files, gzipped or not, and folders")
    .addOption(dirOption())
    .option("--harness-version <label>", "in place of the files' own")
    .option("--model-version <label>", "in place of the files' own")
    .option("--tokenizer <name>", "the model whose token ids the files hold; without it they do not train")
    .addOption(new Option("--split <split>", "for new tasks; default: train").choices(SPLITS))
    .option("--source <name>", "name the tasks NAME/ID, shared by all imports with this source")
    .addOption(
      new Option("--campaign-tasks", "the task ids are the campaign's own").conflicts(["source", "split"]),
    )
    .option("--json", "print the result as JSON")
    .action(importPaths);

  program
    .command("prune")
    .description("delete trajectories from the buffer, for good")
    .addOption(dirOption())
    .option("--before-cycle <n>", "those of earlier cycles", wholeNumber(0))
    .option("--where <condition>", "those that meet a SQL condition on the trajectories view")
    .option("--dry-run", "only count them")
    .addOption(
      new Option("--damaged", "check every segment, and set the damaged ones aside").conflicts([
        "beforeCycle",
        "where",
        "dryRun",
      ]),
    )
    .action(prune);
}
