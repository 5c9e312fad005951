/** The settings that a campaign last ran with, for the commands that are given only its folder. They hold no key. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../core/files.ts";
import { parseYaml } from "../core/yaml.ts";
import { Config } from "./config.ts";
import { writeJson } from "./folder.ts";

const pathIn = (dir: string): string => join(dir, "config.json");

export const saveConfig = (dir: string, config: Config): Promise<void> => writeJson(pathIn(dir), config);

/** Null for a folder that only holds imports. */
export async function readSavedConfig(dir: string): Promise<Config | null> {
  const path = pathIn(dir);
  return existsSync(path) ? parseYaml(await readText(path), path, Config) : null;
}
