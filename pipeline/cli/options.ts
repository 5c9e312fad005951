import { InvalidArgumentError, Option } from "commander";

export function dirOption(): Option {
  return new Option("--dir <folder>", "the campaign folder").default("campaign");
}

export function repeatable(flags: string, description: string): Option {
  return new Option(flags, `${description}; may be repeated`).argParser(
    (item: string, list: string[] = []) => [...list, item],
  );
}

export function wholeNumber(min: number, max?: number): (text: string) => number {
  return (text) => {
    const value = Number(text);
    if (/^\d{1,15}$/.test(text) && value >= min && value <= (max ?? value)) return value;
    throw new InvalidArgumentError(`Give a whole number from ${min}${max ? ` to ${max}` : ""}.`);
  };
}

export const setOption = (): Option => repeatable("--set <key=value>", "override a setting");
