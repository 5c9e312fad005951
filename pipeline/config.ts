/** A campaign's settings: their schema and defaults, and reading them from a YAML file. */
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import { InputError } from "../core/errors.ts";
import { readText } from "../core/files.ts";
import { Path, Program, relativeTo } from "../core/paths.ts";
import { MODES } from "../core/types.ts";
import { parseYaml } from "../core/yaml.ts";
import { TrainSettings } from "../grpo/settings.ts";
import { EvolveSettings } from "../harness/aegis/settings.ts";
import { AgentSettings } from "../harness/command/settings.ts";
import { GateSettings } from "../harness/gate/settings.ts";
import { Embedded } from "../models/embedded/settings.ts";
import { Endpoint } from "../models/http/settings.ts";
import { TaskSettings } from "../tasks/sources.ts";
import { BudgetSettings } from "./budget/settings.ts";
import { QueueSettings } from "./queue/settings.ts";

const count = z.int().positive();

const ModelName = z.string().regex(/^(?!policy$|meta$)[a-z][\w-]*$/i);

const Settings = z.strictObject({
  tasks: TaskSettings,
  harness: Path,
  agent: AgentSettings.optional(),
  queue: QueueSettings.optional(),
  policy: z
    .discriminatedUnion("provider", [Embedded, Endpoint], "give embedded, openai or anthropic")
    .prefault({}),
  /** For sub-agents and routes. */
  models: z
    .record(ModelName, Endpoint, "name each endpoint with a word other than policy and meta")
    .default({}),
  cycles: z.int().nonnegative().default(6),
  mode: z.enum(MODES).default("co-evolve"),
  seed: z.int().default(0),
  rollout: z
    .strictObject({
      temperature: z.number().positive().default(1),
      evalTemperature: z.number().nonnegative().default(0),
      maxTokens: count.optional(),
      maxTurns: count.optional(),
      concurrency: count.max(10_000).default(256),
    })
    .prefault({}),
  collect: z.strictObject({ tasks: count.default(64), samples: count.default(8) }).prefault({}),
  evolve: EvolveSettings.prefault({}),
  gate: GateSettings.prefault({}),
  train: TrainSettings.prefault({}),
  measure: z.strictObject({ every: count.default(1) }).prefault({}),
  budget: BudgetSettings.prefault({}),
  /** Told of what ships, waits for a person or fails. */
  hook: z.strictObject({ run: Program, timeout: z.number().positive().max(3600).default(60) }).optional(),
});

/** The embedded model is small and slow. A served one would be cut off by the same limits. */
export const Config = Settings.transform((config) => {
  const isSmall = config.policy.provider === "embedded";
  const { maxTokens = isSmall ? 64 : 4096, maxTurns = isSmall ? 6 : 20 } = config.rollout;
  return { ...config, rollout: { ...config.rollout, maxTokens, maxTurns } };
});

export type Config = z.output<typeof Config>;

/** Each override reads `key.key=value`, with the value in YAML. Paths come back absolute. */
export async function loadConfig(path: string, overrides: string[] = []): Promise<Config> {
  const settings = overrides.map((override) => {
    const [, key, value] = /^([^=]+)=(.*)$/s.exec(override) ?? [];
    if (!key) throw new InputError(`--set ${override}: write it as key=value, like train.epochs=2.`);
    return { keys: key.trim().split("."), value };
  });
  const text = await readText(path);
  const config = relativeTo(dirname(path), () =>
    parseYaml(text, path, Config, (document) => {
      for (const { keys, value } of settings) document.setIn(keys, document.createNode(parse(value)));
    }),
  );
  const { policy } = config;
  const folder = resolve(dirname(path), policy.model);
  const isEmbedded = policy.provider === "embedded";
  const isFolder = isEmbedded && existsSync(folder);
  if (isEmbedded && !isFolder && !/^\w[\w.-]*(\/\w[\w.-]*)?$/.test(policy.model)) {
    throw new InputError(
      `${path}: policy.model: "${policy.model}" is neither a folder nor a Hugging Face name.`,
    );
  }
  return isFolder ? { ...config, policy: { ...policy, model: folder } } : config;
}

export const evolves = ({ mode }: Config): boolean => mode === "co-evolve" || mode === "harness-only";
export const trains = ({ mode }: Config): boolean => mode === "co-evolve" || mode === "model-only";
/** Whether a validation or test episode comes out the same each time it runs. A server's never quite does. */
export const isDeterministic = ({ policy, rollout }: Config): boolean =>
  policy.provider === "embedded" && rollout.evalTemperature === 0;
export const temperaturesOf = ({ rollout }: Config): number[] => [
  rollout.temperature,
  rollout.evalTemperature,
];
