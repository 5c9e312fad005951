/** A harness's processors, built in or written as code, in the order in which they run. */
import { z } from "zod";
import { InputError } from "../core/errors.ts";
import { parseYaml } from "../core/yaml.ts";
import { partsOf } from "./components.ts";
import type { Link, Processor } from "./hooks.ts";
import { PROCESSORS } from "./processors/index.ts";
import { codeHandlers } from "./sandbox/code.ts";

export const processorFile = (name: string): string => `processors/${name}.yaml`;
export const groupOf = (processor: Processor): string => processor.group ?? processor.name;

/** What the YAML file beside a processor's code may say. */
const Placement = z.strictObject({
  group: z.string().optional(),
  order: z.enum(["pre", "post"]).optional(),
  after: z.array(z.string()).optional(),
});

/** By order, then by name, except that a processor waits for those it names in `after`. */
function inOrder(processors: Processor[]): Processor[] {
  const rank = ({ order }: Processor): number => ["pre", undefined, "post", "last"].indexOf(order);
  const left = processors.toSorted((a, b) => rank(a) - rank(b));
  const isFree = (processor: Processor): boolean =>
    rank(processor) === rank(left[0]) && !left.some(({ name }) => processor.after?.includes(name));
  return processors.map(() => left.splice(Math.max(0, left.findIndex(isFree)), 1)[0]);
}

/** `at` gives a file's path for error messages. */
export function processorsOf(files: Record<string, string>, at: (path: string) => string): Processor[] {
  const paths = Object.keys(files).filter((path) => path.startsWith("processors/"));
  return [...new Set(paths.sort().map((path) => partsOf(path).name))].map((name) => {
    const [settings, path] = [processorFile(name), `processors/${name}.ts`];
    const builtIn = PROCESSORS.find((processor) => processor.name === name);
    if (path in files) {
      if (builtIn) throw new InputError(`${at(path)}: a built-in processor has this name. Choose another.`);
      const placement = parseYaml(files[settings] ?? "", at(settings), Placement);
      return { ...placement, name, settings: Placement, create: () => codeHandlers(path, files[path]) };
    }
    if (builtIn) return builtIn;
    const names = PROCESSORS.map((processor) => processor.name).join(", ");
    throw new InputError(
      `${at(settings)}: there is no such processor, and no ${name}.ts. There are ${names}.`,
    );
  });
}

/** The chain, and the names of the models that it may route to. */
export function chainOf(
  files: Record<string, string>,
  at: (path: string) => string,
): { chain: Link[]; models: string[] } {
  const processors = processorsOf(files, at);
  for (const processor of processors) {
    const first = processors.find((other) => groupOf(other) === groupOf(processor)) as Processor;
    if (first !== processor) {
      throw new InputError(`${at(processorFile(processor.name))}: it cannot stand beside ${first.name}.`);
    }
  }
  const models: string[] = [];
  const chain = inOrder(processors).map((processor) => {
    const path = processorFile(processor.name);
    const settings = parseYaml(files[path] ?? "", at(path), processor.settings);
    models.push(...(processor.models?.(settings) ?? []));
    return { name: processor.name, handlers: processor.create(settings) };
  });
  return { chain, models };
}
