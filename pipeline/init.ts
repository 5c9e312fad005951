/** Starter campaigns. Each is a plain folder under templates/, which is copied. */
import { existsSync } from "node:fs";
import { copyFile, mkdir, readdir, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { InputError } from "../core/errors.ts";

/** Built files lie one folder deeper than their sources. */
const TEMPLATES = fileURLToPath(
  new URL(import.meta.url.endsWith(".ts") ? "../templates" : "../../templates", import.meta.url),
);

/** Writes a template's files and gives their paths. It never overwrites one. */
export async function initCampaign(dir: string, template = "file"): Promise<string[]> {
  const templates = await readdir(TEMPLATES);
  if (!templates.includes(template))
    throw new InputError(`There is no template "${template}". There are: ${templates.join(", ")}.`);
  const source = join(TEMPLATES, template);
  const names: string[] = [];
  for (const name of (await readdir(source, { recursive: true })).sort())
    if ((await stat(join(source, name))).isFile()) names.push(name);
  const paths = names.map((name) => join(dir, name));
  const taken = paths.find((path) => existsSync(path));
  if (taken) throw new InputError(`${taken} already exists. Give coevo init another folder.`);
  for (const [i, path] of paths.entries()) {
    await mkdir(dirname(path), { recursive: true });
    await copyFile(join(source, names[i]), path);
  }
  return paths;
}
