/** Schemas for the paths in a config. They come back absolute when `relativeTo` names the config's folder. */
import { resolve } from "node:path";
import { z } from "zod";

let base: string | undefined;

export function relativeTo<T>(folder: string, parse: () => T): T {
  base = folder;
  try {
    return parse();
  } finally {
    base = undefined;
  }
}

const locate = (path: string): string => (base === undefined ? path : resolve(base, path));

export const Path = z.string().overwrite(locate);

/** A program and its arguments. A word that starts with ./ or ../ is a path. */
export const Program = z
  .array(
    z.string().overwrite((word) => (/^\.\.?\//.test(word) ? locate(word) : word)),
    "give a list, like [python, ./my-program.py]",
  )
  .min(1);
