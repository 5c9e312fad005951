import { Option } from "commander";

export function dirOption(): Option {
  return new Option("--dir <folder>", "the campaign folder").default("campaign");
}

export function repeatable(flags: string, description: string): Option {
  return new Option(flags, `${description}; may be repeated`).argParser(
    (item: string, list: string[] = []) => [...list, item],
  );
}

export const setOption = (): Option => repeatable("--set <key=value>", "override a setting");
