/** A harness is a value: a few text files. Its version is their hash, and an edit makes a new harness or throws. */
import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { InputError, messageOf } from "../core/errors.ts";
import { readText } from "../core/files.ts";
import { hashOf } from "../core/random.ts";
import { chainOf, groupOf, processorFile, processorsOf } from "./chain.ts";
import { type Components, componentOf, componentsOf, LAYOUT, PATH, PATH_RULE, SYSTEM } from "./components.ts";
import type { Link, Processor } from "./hooks.ts";
import { checkCode } from "./sandbox/code.ts";

/** Text by path inside the harness folder. */
export type Files = Record<string, string>;

export interface Harness extends Components {
  version: string;
  files: Files;
  system: string;
  chain: Link[];
  /** The names, among the config's `models`, that its sub-agents and routes use. */
  models: string[];
}

export const MAX_FILES = 1000;
export const MAX_FILE_BYTES = 4 * 2 ** 20;

/** `folder` is only for error messages. */
export function harnessOf(files: Files, folder = ""): Harness {
  const at = (path: string): string => (folder ? join(folder, path) : path);
  const paths = Object.keys(files).sort();
  const stray = paths.find((path) => !PATH.test(path));
  if (stray !== undefined) throw new InputError(`${at(stray)}: this is no component. ${PATH_RULE}`);
  if (!paths.includes(SYSTEM)) throw new InputError(`${folder || "."}: a harness folder needs a ${SYSTEM}.`);
  const lowered = paths.map((path) => path.toLowerCase());
  const twin = paths.find((_, i) => lowered.indexOf(lowered[i]) < i);
  if (twin) throw new InputError(`${at(twin)}: another file has this name, in other letter case.`);
  const components = componentsOf(files, at);
  const { chain, models } = chainOf(files, at);
  return {
    ...components,
    version: `h-${hashOf(paths.map((path) => [path, files[path].trim()])).slice(0, 10)}`,
    files,
    system: files[SYSTEM].trim(),
    chain,
    models: [...models, ...components.agents.flatMap(({ model }) => model ?? [])],
  };
}

/** Loads each code file in the sandbox, so that a mistake in one shows before any episode. */
export async function checkHarness({ files }: Harness, folder = ""): Promise<void> {
  for (const [path, code] of Object.entries(files).filter(([name]) => name.endsWith(".ts"))) {
    await checkCode(path, code).catch((error) => {
      throw new InputError(`${folder && `${folder}/`}${messageOf(error)}`);
    });
  }
}

/** Names may be in any letter case. Other files beside system.md, and hidden ones, are skipped. */
export async function readHarness(folder: string): Promise<Harness> {
  const listing = async (path: string): Promise<string[]> =>
    (
      await readdir(path).catch((error) => Promise.reject(new InputError(`${path}: ${messageOf(error)}`)))
    ).filter((name) => !/^[.#]|~$|^(thumbs\.db|desktop\.ini)$/i.test(name));
  const found: [path: string, source: string][] = [];
  for (const entry of existsSync(folder) ? await listing(folder) : []) {
    const top = entry.toLowerCase();
    if (top === SYSTEM) found.push([SYSTEM, join(folder, entry)]);
    for (const file of Object.hasOwn(LAYOUT, top) ? await listing(join(folder, entry)) : []) {
      // Only a tool's name reaches an API in which its case matters.
      const name = top === "tools" ? file.replace(/\.\w+$/, (end) => end.toLowerCase()) : file.toLowerCase();
      found.push([`${top}/${name.replace(/\.yml$/, ".yaml")}`, join(folder, entry, file)]);
    }
  }
  if (found.length > MAX_FILES) throw new InputError(`${folder}: a harness has at most ${MAX_FILES} files.`);
  const files: Files = {};
  for (const [path, source] of found) {
    if (!PATH.test(path)) throw new InputError(`${source}: this is no component. ${PATH_RULE}`);
    if (path in files) throw new InputError(`${source}: another file is also read as ${path}.`);
    if (existsSync(source) && (await stat(source)).size > MAX_FILE_BYTES)
      throw new InputError(`${source}: a harness file has at most ${MAX_FILE_BYTES / 2 ** 20} MiB.`);
    files[path] = await readText(source);
  }
  const harness = harnessOf(files, folder);
  await checkHarness(harness, folder);
  return harness;
}

/** The paths whose text differs, apart from white space at either end. */
export function changedPaths(before: Files, after: Files): string[] {
  return Object.keys({ ...before, ...after })
    .filter((path) => before[path]?.trim() !== after[path]?.trim())
    .sort();
}

function omit(files: Files, components: string[]): Files {
  return Object.fromEntries(
    Object.entries(files).filter(([path]) => !components.includes(componentOf(path))),
  );
}

/** Its files with a processor inserted, in place of any other of its group. */
export function withProcessor(harness: Harness, processor: Processor, settings: unknown): Files {
  const rivals = processorsOf(harness.files, String).filter((other) => groupOf(other) === groupOf(processor));
  const kept = omit(
    harness.files,
    rivals.map(({ name }) => name),
  );
  const text = stringify(settings, { aliasDuplicateObjects: false });
  return { ...kept, [processorFile(processor.name)]: text };
}

/** Removes a component, given by its name or path, or a whole folder of them. The system prompt is emptied. */
export function without(harness: Harness, component: string): Harness {
  const name = component.replace(/\/$/, "");
  const named = Object.keys(harness.files).filter((path) =>
    [path, componentOf(path), path.replace(/\.\w+$/, ""), path.split("/")[0]].includes(name),
  );
  return harnessOf({ [SYSTEM]: "", ...omit(harness.files, named.map(componentOf)) });
}
