/** Starter campaigns. Each is a plain folder under templates/, which is copied. */
import { existsSync } from "node:fs";
import { copyFile, mkdir, readdir, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { InputError } from "../core/errors.ts";
import { jsonSchemaOf } from "../core/schemas.ts";
import { Config } from "./config.ts";

/** Built files lie one folder deeper than their sources. */
const TEMPLATES = fileURLToPath(
  new URL(import.meta.url.endsWith(".ts") ? "../templates" : "../../templates", import.meta.url),
);

/** Each template's config names it in its first line, for editors. */
const SCHEMA = "coevo.schema.json";

export const configSchema = (): string => `${JSON.stringify(jsonSchemaOf(Config))}\n`;

/** Writes a template's files and gives their paths. It never overwrites one. */
export async function initCampaign(dir: string, template = "file"): Promise<string[]> {
  const templates = await readdir(TEMPLATES);
  if (!templates.includes(template))
    throw new InputError(`There is no template "${template}". There are: ${templates.join(", ")}.`);
  const source = join(TEMPLATES, template);
  const names: string[] = [];
  for (const name of (await readdir(source, { recursive: true })).sort())
    if ((await stat(join(source, name))).isFile()) names.push(name);
  const paths = [...names, SCHEMA].map((name) => join(dir, name));
  const taken = paths.find((path) => existsSync(path));
  if (taken) throw new InputError(`${taken} already exists. Give coevo init another folder.`);
  for (const [i, name] of names.entries()) {
    await mkdir(dirname(paths[i]), { recursive: true });
    await copyFile(join(source, name), paths[i]);
  }
  await writeFile(join(dir, SCHEMA), configSchema());
  return paths;
}
