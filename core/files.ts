/** Reading users' files, and writes that a crash leaves either whole or absent. */
import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { mkdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { gunzipSync } from "node:zlib";
import { InputError, messageOf } from "./errors.ts";
import { hashOf } from "./random.ts";

export const MAX_FILE_MIB = 256;

/** A user's file, unpacked if its name ends in .gz. */
export async function readBytes(path: string): Promise<Buffer> {
  const maxOutputLength = MAX_FILE_MIB * 2 ** 20;
  try {
    if ((await stat(path)).size > maxOutputLength) throw new Error(`it is larger than ${MAX_FILE_MIB} MiB`);
    const bytes = await readFile(path);
    return /\.gz$/i.test(path) ? gunzipSync(bytes, { maxOutputLength }) : bytes;
  } catch (error) {
    throw new InputError(`${path}: cannot be read: ${messageOf(error)}`);
  }
}

/** A user's text file, with Unix line ends. */
export async function readText(path: string): Promise<string> {
  const bytes = await readBytes(path);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw new InputError(`${path}: cannot be read as UTF-8 text. Save it in that encoding.`);
  }
}

export async function fileHash(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const bytes of createReadStream(path, { highWaterMark: 1 << 20 })) hash.update(bytes);
  return hash.digest("hex");
}

/** Its bytes differ from machine to machine, and say nothing of the tasks. */
export const INTERPRETER = /(^|[\\/])(python[\d.]*|node|(ba)?sh)(\.exe)?$/;

/** Changes with a command's words and with the files that they name from `cwd`, but not with where those lie. */
export async function programVersion(command: string[], cwd?: string): Promise<string> {
  const words = command.filter((word, i) => i > 0 || !INTERPRETER.test(word));
  const parts = words.map(async (word) => {
    const path = cwd ? resolve(cwd, word) : word;
    const found = isAbsolute(path) && (await stat(path).catch(() => null));
    return found ? (found.isFile() ? fileHash(path) : "folder") : word;
  });
  return hashOf(await Promise.all(parts));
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
