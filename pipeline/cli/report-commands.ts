/** `coevo report` and `coevo view`. */
import type { Command } from "commander";
import type { ReportOptions } from "../report/report.ts";
import { inert } from "../text.ts";
import { dirOption, wholeNumber } from "./options.ts";

async function report(
  dirs: string[],
  { json, ...options }: ReportOptions & { json?: boolean },
): Promise<void> {
  const result = await (await import("../report/report.ts")).writeReport(dirs, options);
  if (json) return console.log(JSON.stringify(result));
  const { files, bytes, trajectories, trajectoriesLeftOut, pagesLeftOut } = result;
  const held = `${trajectories} of ${trajectories + trajectoriesLeftOut} trajectories`;
  console.log(`Wrote ${inert(files[0])}: ${(bytes / 1e6).toFixed(1)} MB, with ${held}.`);
  if (pagesLeftOut > 0)
    console.log(`${pagesLeftOut} pages of its campaigns did not fit; raise --max-mb to have them.`);
  for (const file of files.slice(1)) console.log(`Wrote ${inert(file)}.`);
}

async function view({ dir, port }: { dir: string; port?: number }): Promise<void> {
  const { url } = await (await import("../report/view.ts")).startViewer(dir, { port });
  console.log(url);
  console.error("The pages follow the folder as it is written. Ctrl-C stops the viewer.");
}

export function addReportCommands(program: Command): void {
  program
    .command("report")
    .description("write campaigns or comparisons as one self-contained HTML file")
    .argument("[folder...]", "campaign or comparison folders", ["campaign"])
    .option("--out <file>", "the HTML file (default: report.html)")
    .option("--svg <file>", "also write the test curves as an image")
    .option("--csv <file>", "also write the test curves as a table")
    .option("--max-mb <n>", "the most that the HTML file may take (default: 10)", Number)
    .option("--json", "print JSON")
    .action(report);
  program
    .command("view")
    .description("serve the report's pages live, on this machine only")
    .addOption(dirOption())
    .option("--port <n>", "the port (default: 4680, or a free one)", wholeNumber(0, 65535))
    .action(view);
}
