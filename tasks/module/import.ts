/** Imports a user's TypeScript or JavaScript module, wherever it lies. It is trusted: it runs in our process. */
import { fileURLToPath, pathToFileURL } from "node:url";
import { createJiti, type Jiti } from "jiti";
import { InputError, messageOf } from "../../core/errors.ts";
import { readText } from "../../core/files.ts";
import { hashOf } from "../../core/random.ts";

const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*["'](\.\.?(?:\/[^"'\n]*)?)["']/g;

/** By path, the text of the files that Node loads itself, and then keeps until it ends. TypeScript is read anew. */
const kept = new Map<string, string>();

/** The text of a module and of all that it imports by relative path. Packages are not followed. */
async function sourcesOf(jiti: Jiti, entry: string): Promise<string[]> {
  const [paths, texts] = [new Set([entry]), [] as string[]];
  for (const path of paths) {
    const text = await readText(path);
    if ((kept.get(path) ?? text) !== text)
      throw new InputError(`${path}: it has changed since it was loaded. Start coevo again.`);
    if (!/\.[cm]?tsx?$/.test(path)) kept.set(path, text);
    texts.push(text);
    for (const [, name] of text.matchAll(RELATIVE_IMPORT)) {
      const url = jiti.esmResolve(name, { parentURL: pathToFileURL(path).href, try: true });
      if (url && /\.([cm]?[jt]sx?|json)$/.test(url)) paths.add(fileURLToPath(url));
    }
  }
  return texts;
}

/** Gives its default export, and a version that changes with its code. */
export async function importModule(path: string): Promise<{ exported: unknown; version: string }> {
  // "coevo" is the running copy, so a module needs nothing installed beside it.
  const virtualModules = { coevo: await import("../../index.ts") };
  const jiti = createJiti(import.meta.url, {
    virtualModules,
    moduleCache: false,
    fsCache: false,
    sourceMaps: true,
  });
  const version = hashOf(await sourcesOf(jiti, path));
  try {
    return { exported: await jiti.import(path, { default: true }), version };
  } catch (error) {
    throw new InputError(`${path}: cannot be loaded: ${messageOf(error)}`);
  }
}
