#!/usr/bin/env node
/** The `coevo` command. Each action imports what it needs, so that start-up stays quick. */
import { Command, CommanderError } from "commander";
import { BudgetSpent, InputError, messageOf, Stopped } from "../../core/errors.ts";
import { addBufferCommands } from "./buffer-commands.ts";
import { addCampaignCommands } from "./campaign-commands.ts";
import { addCompareCommands } from "./compare-commands.ts";
import { addHarnessCommands } from "./harness-commands.ts";
import { addInitCommand } from "./init-command.ts";
import { addReportCommands } from "./report-commands.ts";
import { inertLines } from "./text.ts";
import { addTrainingCommands } from "./training-commands.ts";
import { addWorkerCommands } from "./worker-commands.ts";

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

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    // On a terminal, a line of progress may stand where the message goes.
    console.error(`${process.stderr.isTTY ? "\r\x1b[K" : ""}coevo: ${inertLines(messageOf(error))}`);
    // The signal has set the exit code, and calls that were in flight are not waited for.
    if (error instanceof Stopped) process.exit();
    process.exitCode = error instanceof InputError ? 2 : error instanceof BudgetSpent ? 3 : 1;
  }
}
