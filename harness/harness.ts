/**
 * A harness is a value: `system.md` and one `processors/NAME.yaml` for each processor. Its version is
 * the hash of those files, and an edit makes a new harness or throws.
 */
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, parse } from "node:path";
import { stringify } from "yaml";
import { InputError } from "../core/errors.ts";
import { readText } from "../core/files.ts";
import { hashOf } from "../core/random.ts";
import { parseYaml } from "../core/yaml.ts";
import type { Link, Processor } from "./hooks.ts";
import { PROCESSORS } from "./processors/index.ts";

export interface Harness {
  version: string;
  /** Text by path inside the harness folder. */
  files: Record<string, string>;
  system: string;
  chain: Link[];
}

const SYSTEM = "system.md";

export const processorFile = (name: string): string => `processors/${name}.yaml`;
const groupOf = (processor: Processor): string => processor.group ?? processor.name;

/** By order, then by name, except that a processor waits for those it names in `after`. */
function inOrder(processors: Processor[]): Processor[] {
  const rank = ({ order }: Processor): number => (order === "pre" ? 0 : order === "post" ? 2 : 1);
  const left = processors.toSorted((a, b) => rank(a) - rank(b));
  const isFree = (processor: Processor): boolean =>
    rank(processor) === rank(left[0]) && !left.some(({ name }) => processor.after?.includes(name));
  return processors.map(() => left.splice(Math.max(0, left.findIndex(isFree)), 1)[0]);
}

/** `folder` is only for error messages. */
export function harnessOf(files: Record<string, string>, folder = ""): Harness {
  const paths = Object.keys(files).sort();
  const processors = paths
    .filter((path) => path !== SYSTEM)
    .map((path) => {
      const processor = PROCESSORS.find(({ name }) => processorFile(name) === path);
      if (processor) return processor;
      const names = PROCESSORS.map(({ name }) => name).join(", ");
      throw new InputError(`${join(folder, path)}: there is no such processor. There are ${names}.`);
    });
  for (const processor of processors) {
    const first = processors.find((other) => groupOf(other) === groupOf(processor)) as Processor;
    if (first !== processor) {
      throw new InputError(
        `${join(folder, processorFile(processor.name))}: it cannot stand beside ${first.name}.`,
      );
    }
  }
  const chain = inOrder(processors).map((processor) => {
    const path = processorFile(processor.name);
    const settings = parseYaml(files[path], join(folder, path), processor.settings);
    return { name: processor.name, handlers: processor.create(settings) };
  });
  const version = `h-${hashOf(paths.map((path) => [path, files[path].trim()])).slice(0, 10)}`;
  return { version, files, system: files[SYSTEM].trim(), chain };
}

export async function readHarness(folder: string): Promise<Harness> {
  if (!existsSync(join(folder, SYSTEM)))
    throw new InputError(`${folder}: a harness folder needs a ${SYSTEM}.`);
  const files: Harness["files"] = { [SYSTEM]: await readText(join(folder, SYSTEM)) };
  const processors = join(folder, "processors");
  for (const file of existsSync(processors) ? await readdir(processors) : []) {
    const { name, ext } = parse(file.toLowerCase());
    if (/^\.ya?ml$/.test(ext) && !name.startsWith("."))
      files[processorFile(name)] = await readText(join(processors, file));
  }
  return harnessOf(files, folder);
}

/** Inserts a processor, in place of any other of its group. */
export function withProcessor(harness: Harness, processor: Processor, settings: unknown): Harness {
  const rivals = PROCESSORS.filter((other) => groupOf(other) === groupOf(processor)).map(({ name }) =>
    processorFile(name),
  );
  const kept = Object.entries(harness.files).filter(([path]) => !rivals.includes(path));
  const text = stringify(settings, { aliasDuplicateObjects: false });
  return harnessOf({ ...Object.fromEntries(kept), [processorFile(processor.name)]: text });
}
