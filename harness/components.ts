/** The seven kinds of component, where each lies in a harness folder, and how its files are read. */
import { z } from "zod";
import { InputError } from "../core/errors.ts";
import type { ToolSpec } from "../core/types.ts";
import { parseYaml } from "../core/yaml.ts";

export const SYSTEM = "system.md";

export const KINDS = [
  "prompt",
  "tool-description",
  "tool",
  "processor",
  "skill",
  "sub-agent",
  "memory",
] as const;
export type Kind = (typeof KINDS)[number];

/** By folder and extension. */
export const LAYOUT: Record<string, Record<string, Kind>> = {
  tools: { yaml: "tool-description", ts: "tool" },
  processors: { yaml: "processor", ts: "processor" },
  skills: { md: "skill" },
  agents: { md: "sub-agent" },
  memory: { md: "memory" },
};

/** A name is one that every provider takes for a tool, and every file system for a file. */
export const PATH =
  /^(system\.md|(tools\/[A-Za-z0-9_-]{1,64}|processors\/[a-z0-9_-]{1,64})\.(yaml|ts)|(skills|agents|memory)\/[a-z0-9_-]{1,64}\.md)$/;

export const PATH_RULE =
  "A harness holds system.md, tools/NAME.yaml or .ts, processors/NAME.yaml or .ts, and NAME.md in skills, agents " +
  "or memory. A NAME has up to 64 of a-z, 0-9, - and _, and a tool's may have capitals.";

export function partsOf(path: string): { folder: string; name: string; extension: string } {
  const [folder, name, extension] = path.split(/[/.]/);
  return { folder, name, extension };
}

export function kindOf(path: string): Kind {
  const { folder, extension } = partsOf(path);
  return path === SYSTEM ? "prompt" : LAYOUT[folder][extension];
}

/** The name under which a file's component shows in effects: a processor's own, or else `folder/name`. */
export function componentOf(path: string): string {
  const { folder, name } = partsOf(path);
  return path === SYSTEM ? SYSTEM : folder === "processors" ? name : `${folder}/${name}`;
}

const Parameter = z.strictObject({
  type: z.enum(["string", "number", "integer", "boolean", "array", "object"]).optional(),
  description: z.string().optional(),
  enum: z
    .array(z.union([z.string(), z.number()]))
    .min(1)
    .optional(),
  optional: z.boolean().optional(),
});

const ToolFile = z.strictObject({
  description: z.string().optional(),
  parameters: z.record(z.string().regex(/^[\w.-]+$/), Parameter).default({}),
});

/** With `code` it is a new tool, or takes the place of the task's. Without, it rewords the task's. */
export interface HarnessTool extends z.output<typeof ToolFile> {
  name: string;
  code?: string;
}

const words = z.union([z.string().transform((word) => [word]), z.array(z.coerce.string())]);

const HEADERS = {
  /** A skill with `when` is shown to tasks that hold one of those phrases; any other is read on demand. */
  skills: z.strictObject({ name: z.string().optional(), description: z.string(), when: words.optional() }),
  agents: z.strictObject({ description: z.string(), model: z.string().optional(), tools: words.optional() }),
  /** `from` lists the ids of the tasks that it was learnt from, which never see it. */
  memory: z.strictObject({ from: words.default([]) }),
};

type Page<Folder extends keyof typeof HEADERS> = z.output<(typeof HEADERS)[Folder]> & {
  name: string;
  text: string;
};
export type SubAgent = Page<"agents">;

export interface Components {
  tools: HarnessTool[];
  skills: Page<"skills">[];
  agents: SubAgent[];
  memory: Page<"memory">[];
}

/** `at` gives a file's path for error messages. */
export function componentsOf(files: Record<string, string>, at: (path: string) => string): Components {
  const pathsIn = (folder: string): string[] =>
    Object.keys(files)
      .filter((path) => path.startsWith(`${folder}/`))
      .sort();

  function pages<Folder extends keyof typeof HEADERS>(folder: Folder): Page<Folder>[] {
    return pathsIn(folder).map((path) => {
      const [whole = "", header = ""] =
        /^(\s*---[ \t]*\n(?:.*?\n)??)---[ \t]*(?:\n|$)/s.exec(files[path]) ?? [];
      const text = files[path].slice(whole.length).trim();
      if (!text) throw new InputError(`${at(path)}: it holds no text.`);
      const fields = parseYaml(header, at(path), HEADERS[folder]) as object;
      return { ...fields, name: partsOf(path).name, text } as Page<Folder>;
    });
  }

  const tools = [...new Set(pathsIn("tools").map((path) => partsOf(path).name))].map((name) => ({
    ...parseYaml(files[`tools/${name}.yaml`] ?? "", at(`tools/${name}.yaml`), ToolFile),
    name,
    code: files[`tools/${name}.ts`],
  }));
  const agents = pages("agents");
  const clash = agents.find((agent) => tools.some(({ name }) => name === agent.name));
  if (clash) throw new InputError(`${at(`agents/${clash.name}.md`)}: a tool has the same name.`);
  return { tools, agents, skills: pages("skills"), memory: pages("memory") };
}

/** A task's tool in the harness's words, or a tool that only the harness has. */
export function specOf({ name, description, parameters, code }: HarnessTool, original?: ToolSpec): ToolSpec {
  const entries = Object.entries(parameters);
  if (original && (code === undefined || entries.length === 0)) {
    const properties = Object.entries(original.parameters.properties ?? {}).map(([key, schema]) => [
      key,
      parameters[key]?.description ? { ...schema, description: parameters[key].description } : schema,
    ]);
    return {
      ...original,
      description: description ?? original.description,
      parameters: { ...original.parameters, properties: Object.fromEntries(properties) },
    };
  }
  const properties = entries.map(([key, { optional, type = "string", ...schema }]) => [
    key,
    { type, ...schema, ...(type === "array" && { items: {} }) },
  ]);
  return {
    ...original,
    name,
    description: description ?? original?.description ?? "",
    parameters: {
      properties: Object.fromEntries(properties),
      required: entries.filter(([, { optional }]) => !optional).map(([key]) => key),
    },
  };
}
