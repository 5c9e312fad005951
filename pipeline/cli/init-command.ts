import { join, relative, sep } from "node:path";
import type { Command } from "commander";
import { shellWord } from "../text.ts";

async function init(dir: string, { template }: { template: string }): Promise<void> {
  const { initCampaign } = await import("../init.ts");
  const files = await initCampaign(dir, template);
  const names = new Set(files.map((path) => join(dir, relative(dir, path).split(sep)[0])));
  console.log(`Wrote ${[...names].join(", ")}.\nSee the top of coevo.yaml for what it needs, and then:`);
  console.log(`  npx coevo run ${shellWord(join(dir, "coevo.yaml"))}`);
}

export function addInitCommand(program: Command): void {
  program
    .command("init")
    .description("write a working campaign to edit")
    .argument("[dir]", "where to write it", ".")
    .option("--template <name>", "file, module, mcp, harbor, openenv, command or agent", "file")
    .action(init);
  program
    .command("schema")
    .description("print the JSON Schema of a config, for editors")
    .action(async () => void process.stdout.write((await import("../init.ts")).configSchema()));
}
