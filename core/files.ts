/** Reading users' files, and writes that a crash leaves either whole or absent. */
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { InputError, messageOf } from "./errors.ts";

const MAX_TEXT_MIB = 256;

/** A user's text file, with Unix line ends. */
export async function readText(path: string): Promise<string> {
  try {
    if ((await stat(path)).size > MAX_TEXT_MIB * 2 ** 20)
      throw new Error(`it is larger than ${MAX_TEXT_MIB} MiB`);
    return new TextDecoder("utf-8", { fatal: true }).decode(await readFile(path)).replace(/\r\n?/g, "\n");
  } catch (error) {
    throw new InputError(`${path}: cannot be read as UTF-8 text: ${messageOf(error)}`);
  }
}

export async function writeWhole(path: string, data: string | Uint8Array): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(`${path}.partial`, data, { flush: true });
  await rename(`${path}.partial`, path);
}

/** For a folder that is named after its content: one that exists is already right. */
export async function writeFolder(folder: string, files: Record<string, string | Uint8Array>): Promise<void> {
  if (existsSync(folder)) return;
  const partial = `${folder}.partial`;
  await rm(partial, { recursive: true, force: true });
  for (const [name, data] of Object.entries(files)) await writeWhole(join(partial, name), data);
  await rename(partial, folder);
}
