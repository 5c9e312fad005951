import type { Command } from "commander";

export function addCompareCommands(_program: Command): void {}
