import { Option } from "commander";

export function dirOption(): Option {
  return new Option("--dir <folder>", "the campaign folder").default("campaign");
}
