import type { Command } from "commander";

export function addBufferCommands(_program: Command): void {}
