import { Option } from "commander";

export function dirOption(): Option {
  return new Option("--dir <folder>", "the campaign folder").default("campaign");
}

export function setOption(): Option {
  return new Option("--set <key=value>", "override a setting; may be repeated").argParser(
    (item: string, list: string[] = []) => [...list, item],
  );
}
