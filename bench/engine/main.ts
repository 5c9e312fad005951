/** coevo as built, beside its peers, on the same weights, inputs and cores. The table goes to stdout, the rest to stderr. */
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { cpus, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Argument, Command } from "commander";
import { ReplayBuffer } from "../../dist/buffer/buffer.js";
import { EmbeddedModel } from "../../dist/models/embedded/embedded.js";
import { wholeNumber } from "../../dist/pipeline/cli/options.js";
import { demoRow, startRows } from "./commands.ts";
import { type Bench, type Row, THREADS } from "./measure.ts";
import { rolloutRows } from "./rollouts.ts";
import { gpuRows, unsharedRows, updateRows } from "./update.ts";

const WORKS: Record<string, (bench: Bench) => Promise<Row[]>> = {
  update: (bench) => updateRows(bench, options.groups),
  unshared: (bench) => unsharedRows(bench, Math.ceil(options.groups / 4)),
  rollouts: (bench) => rolloutRows(bench, options.tasks),
  gpu: (bench) => gpuRows(bench, options.groups),
};

const program = new Command("npm run bench --")
  .description("Runs the demo, and then times parts of its work again beside the peers.")
  .addArgument(new Argument("[work...]", "default: all").choices([...Object.keys(WORKS), "start"]))
  .option("--campaign <dir>", "draw on a finished campaign, and do not run the demo")
  .option("--groups <n>", "the groups of an update; unshared takes a quarter", wholeNumber(1), 8)
  .option("--tasks <n>", "the tasks of a cycle whose rollouts are timed", wholeNumber(1), 8)
  .option("--no-peers", "time coevo alone")
  .parse();
const options = program.opts<{ campaign?: string; groups: number; tasks: number; peers: boolean }>();

function print(rows: Row[]): void {
  const head = ["work", "peer", "peer's time", "coevo's time", "ratio", "target", "met"];
  const widths = head.map((_, i) => Math.max(...[head, ...rows].map((row) => row[i].length)));
  for (const row of [head, widths.map((width) => "-".repeat(width)), ...rows])
    console.log(`| ${row.map((cell, i) => cell.padEnd(widths[i])).join(" | ")} |`);
}

console.error(`${THREADS} of the cores of ${cpus()[0].model}, Node ${process.versions.node}`);
const dir = options.campaign
  ? resolve(process.env.INIT_CWD ?? "", options.campaign)
  : await mkdtemp("campaign-bench-");
const demo = options.campaign ? [] : [await demoRow(resolve(dir))];
if (!options.campaign) console.error(`To use this campaign again, add --campaign ${dir}`);

const works = program.args.length > 0 ? program.args : [...Object.keys(WORKS), "start"];
// Before the model loads: a large process takes a tenth of a second to start any other.
const commands = works.includes("start") ? await startRows(dir) : [];

const buffer = await ReplayBuffer.open(dir);
const config = JSON.parse(await readFile(join(dir, "config.json"), "utf8"));
const model = await EmbeddedModel.load(config.policy.model);
const scratch = await mkdtemp(join(tmpdir(), "coevo-bench-"));
const rows: Row[] = [];
for (const work of works.filter((name) => name in WORKS)) {
  try {
    rows.push(...(await WORKS[work]({ dir, config, buffer, model, scratch, peers: options.peers })));
  } catch (error) {
    console.error(error);
    rows.push([work, "", "", "", "", "", "failed: see above"]);
    process.exitCode = 1;
  }
}
await rm(scratch, { recursive: true });
await buffer.close();
print([...rows, ...commands, ...demo]);
