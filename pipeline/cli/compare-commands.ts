/** `coevo compare`. */
import type { Command } from "commander";
import { shellWord } from "../text.ts";
import { repeatable, setOption } from "./options.ts";
import { progressTo } from "./progress.ts";
import { stopSignal } from "./stop.ts";

interface Flags {
  dir: string;
  modes?: string;
  seeds: string;
  ablate?: string[];
  set?: string[];
  json?: boolean;
}

async function run(path: string, flags: Flags): Promise<void> {
  const { compare } = await import("../compare/compare.ts");
  const { comparisonText } = await import("./comparison-text.ts");
  const comparison = await compare(path, {
    dir: flags.dir,
    modes: flags.modes?.split(",").map((mode) => mode.trim()),
    seeds: Number(flags.seeds),
    ablations: flags.ablate,
    set: flags.set,
    signal: stopSignal(),
    onEvent: progressTo(process.stderr),
    onRun: (arm, seed) => console.error(`== ${arm}, seed ${seed}`),
  });
  if (flags.json) return console.log(JSON.stringify(comparison));
  console.log(`${comparisonText(comparison)}\n\nNext:\n  npx coevo report ${shellWord(flags.dir)}`);
}

export function addCompareCommands(program: Command): void {
  program
    .command("compare")
    .description("run the modes over several seeds on the same budget, and compare their final scores")
    .argument("[config]", "a YAML file", "coevo.yaml")
    .option("--dir <folder>", "the comparison folder", "comparison")
    .option("--modes <a,b>", "of co-evolve, harness-only, model-only and frozen (default: all)")
    .option("--seeds <n>", "how many, from the config's seed on", "3")
    .addOption(repeatable("--ablate <key=value>", "add an arm that differs from the first in one setting"))
    .addOption(setOption())
    .option("--json", "print JSON")
    .action(run);
}
