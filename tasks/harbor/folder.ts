/** Reads task folders as Harbor 0.26 does. What is thrown for one task is the reason for refusing it. */
import { existsSync } from "node:fs";
import { readdir, readlink, stat } from "node:fs/promises";
import { join, relative } from "node:path";
import { parse } from "smol-toml";
import { z } from "zod";
import { InputError, messageOf } from "../../core/errors.ts";
import { fileHash, readText } from "../../core/files.ts";
import { hashOf } from "../../core/random.ts";
import type { HarborSettings } from "./source.ts";

const MAX_DEPTH = 4;
const CANARY = /^(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*\n)+/i;
const DOWNLOADS =
  /^[^#\n]*?\b(apt(-get)? (-\S+ )*(update|install)|pip3? install|uvx|uv (add|sync)|npm (install|ci)|(curl|wget)(?= .*https:))\b/m;
const LITTER = /(^|[\\/])(\.DS_Store|\.git|__pycache__)($|[\\/])/;

const Variables = z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string()).default({});
const Network = z.enum(["no-network", "public", "allowlist"]).optional();
const amount = z.number().positive();
const Phase = z.object({ network_mode: Network, user: z.union([z.string(), z.int()]).optional() });
/** The older spelling of a size, like "2G", in MiB. */
const Size = z
  .string()
  .regex(/^[\d.]+[KMG]$/i)
  .transform((text) =>
    Math.ceil(Number.parseFloat(text) * 1024 ** ("KMG".indexOf(text.slice(-1).toUpperCase()) - 1)),
  );

const Config = z.object({
  metadata: z.object({ split: z.unknown().optional() }).prefault({}),
  steps: z.array(z.unknown()).default([]),
  agent: Phase.extend({ timeout_sec: amount.default(Number.POSITIVE_INFINITY) }).prefault({}),
  solution: z.object({ env: Variables }).prefault({}),
  verifier: Phase.extend({
    timeout_sec: amount.default(600),
    env: Variables,
    environment_mode: z.string().optional(),
    environment: z.unknown().optional(),
  }).prefault({}),
  environment: z
    .object({
      docker_image: z
        .string()
        .regex(/^\w\S*$/)
        .optional(),
      build_timeout_sec: amount.default(600),
      os: z.string().default("linux"),
      cpus: amount.optional(),
      memory_mb: amount.optional(),
      memory: Size.optional(),
      gpus: z.number().optional(),
      tpu: z.unknown().optional(),
      mcp_servers: z.array(z.unknown()).default([]),
      skills_dir: z.string().optional(),
      healthcheck: z.unknown().optional(),
      workdir: z.string().startsWith("/").optional(),
      env: Variables,
      network_mode: Network,
      allow_internet: z.boolean().optional(),
    })
    .prefault({}),
});

type Config = z.output<typeof Config>;

export interface HarborTask {
  folder: string;
  instruction: string;
  /** Of all its files but the solution. */
  digest: string;
  config: Config;
  network: { agent: boolean; tests: boolean };
  variables: Record<"agent" | "solution" | "tests", Record<string, string>>;
}

export async function findTasks(root: string): Promise<string[]> {
  async function below(folder: string, depth: number): Promise<string[]> {
    if (existsSync(join(folder, "task.toml"))) return [folder];
    if (depth === MAX_DEPTH || !(await stat(folder)).isDirectory()) return [];
    const names = (await readdir(folder)).filter((name) => !name.startsWith(".")).sort();
    return (await Promise.all(names.map((name) => below(join(folder, name), depth + 1)))).flat();
  }
  const found = await below(root, 0).catch((error) => {
    throw new InputError(`${root}: ${messageOf(error)}`);
  });
  if (found.length > 0) return found;
  throw new InputError(`${root}: no folder down to ${MAX_DEPTH} levels below it holds a task.toml.`);
}

async function digestOf(folder: string): Promise<string> {
  const parts = [];
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    const name = relative(folder, path).replaceAll("\\", "/");
    if (entry.isDirectory() || LITTER.test(name) || name.startsWith("solution/")) continue;
    const isFile = (await stat(path).catch(() => null))?.isFile();
    parts.push(`${name} ${isFile ? await fileHash(path) : await readlink(path)}`);
  }
  return hashOf(parts.sort());
}

/** Harbor fills in ${NAME} and ${NAME:-default} from its own environment. Ours stays out of the sandbox. */
function literal(variables: Record<string, string>): Record<string, string> {
  const entries = Object.entries(variables).map(([key, value]) => {
    const [, name, fallback] = /^\$\{([^}:]+)(?::-(.*))?\}$/.exec(value) ?? [];
    if (name && fallback === undefined)
      throw new Error(`it needs the variable ${name}, and none is passed in.`);
    return [key, fallback ?? value];
  });
  return Object.fromEntries(entries);
}

/** Each of the user and the task can forbid the network. */
function online({ environment }: Config, phase: z.output<typeof Phase>, allowed: boolean): boolean {
  const mode =
    phase.network_mode ??
    environment.network_mode ??
    (environment.allow_internet === false ? "no-network" : "public");
  if (allowed && mode === "allowlist")
    throw new Error("it allows only some hosts, which coevo cannot enforce.");
  return allowed && mode === "public";
}

async function readConfig(folder: string): Promise<Config> {
  const { data, error } = Config.safeParse(parse(await readText(join(folder, "task.toml"))));
  if (error) throw new Error(`task.toml: ${error.issues[0].path.join(".")}: ${error.issues[0].message}`);
  const { steps, verifier, environment } = data;
  const needs = {
    "several steps": steps.length,
    "a separate verifier image": verifier.environment_mode === "separate" || verifier.environment,
    "Docker Compose services": existsSync(join(folder, "environment/docker-compose.yaml")),
    "MCP servers": environment.mcp_servers.length,
    "skills from its image": environment.skills_dir,
    "a health check": environment.healthcheck,
    "an accelerator": environment.gpus || environment.tpu,
    Windows: environment.os.toLowerCase() !== "linux",
  };
  const [need] = Object.entries(needs).find(([, needed]) => needed) ?? [];
  if (need) throw new Error(`it needs ${need}, which coevo does not provide.`);
  environment.memory_mb ??= environment.memory;
  return data;
}

export async function readTask(folder: string, allowed: HarborSettings["network"]): Promise<HarborTask> {
  const config = await readConfig(folder);
  const { agent, solution, verifier, environment } = config;
  const lacking = ["instruction.md", "tests/test.sh"].find((name) => !existsSync(join(folder, name)));
  if (lacking) throw new Error(`it has no ${lacking}.`);
  if (!environment.docker_image && !existsSync(join(folder, "environment/Dockerfile")))
    throw new Error("it has neither environment/Dockerfile nor a docker_image.");
  const instruction = (await readText(join(folder, "instruction.md"))).replace(CANARY, "").trim();
  if (!instruction) throw new Error("its instruction.md is empty.");
  // Such tests usually write a 0 when the download fails, whatever the agent did.
  const [, download] = DOWNLOADS.exec(await readText(join(folder, "tests/test.sh"))) ?? [];
  if (download && allowed === "none" && online(config, verifier, true))
    throw new Error(`its tests run ${download}, which needs tasks.network: tests.`);
  return {
    folder,
    instruction,
    digest: await digestOf(folder),
    config,
    network: {
      agent: online(config, agent, allowed === "all"),
      tests: online(config, verifier, allowed !== "none"),
    },
    variables: {
      agent: literal(environment.env),
      solution: literal({ ...environment.env, ...solution.env }),
      tests: literal({ ...environment.env, ...verifier.env }),
    },
  };
}
