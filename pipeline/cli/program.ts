/** The commands. Each action imports the libraries that it needs, so that start-up stays quick. */
import { Command } from "commander";
import { addBufferCommands } from "./buffer-commands.ts";
import { addCampaignCommands } from "./campaign-commands.ts";
import { addCompareCommands } from "./compare-commands.ts";
import { addHarnessCommands } from "./harness-commands.ts";
import { addInitCommand } from "./init-command.ts";
import { addReportCommands } from "./report-commands.ts";
import { addTrainingCommands } from "./training-commands.ts";
import { addWorkerCommands } from "./worker-commands.ts";

export function createProgram(): Command {
  const program = new Command("coevo")
    .description("Improve an LLM agent's harness and its model together.")
    .exitOverride();
  addInitCommand(program);
  addCampaignCommands(program);
  addCompareCommands(program);
  addReportCommands(program);
  addHarnessCommands(program);
  addBufferCommands(program);
  addTrainingCommands(program);
  addWorkerCommands(program);
  return program;
}
