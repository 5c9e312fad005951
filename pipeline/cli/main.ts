#!/usr/bin/env node
/** The `coevo` command. It turns errors into messages and exit codes. */
import { CommanderError } from "commander";
import { BudgetSpent, InputError, messageOf, Stopped } from "../../core/errors.ts";
import { inertLines } from "../text.ts";
import { createProgram } from "./program.ts";

try {
  await createProgram().parseAsync();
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
