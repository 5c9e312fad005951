import { join } from "node:path";
import type { Command } from "commander";

async function init(dir: string): Promise<void> {
  const { initCampaign } = await import("../init.ts");
  const { shellWord } = await import("./summary.ts");
  const files = await initCampaign(dir);
  console.log(`Wrote ${files.join(", ")}.\nEdit them, or run them as they are:`);
  console.log(`  npx coevo run ${shellWord(join(dir, "coevo.yaml"))}`);
}

export function addInitCommand(program: Command): void {
  program
    .command("init")
    .description("write a working campaign to edit")
    .argument("[dir]", "where to write it", ".")
    .action(init);
}
