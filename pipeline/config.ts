/** A campaign's settings: their schema and defaults, and reading them from a YAML file. */
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import { InputError } from "../core/errors.ts";
import { readText } from "../core/files.ts";
import { parseYaml } from "../core/yaml.ts";
import { TrainSettings } from "../grpo/settings.ts";
import { EvolveSettings } from "../harness/aegis/settings.ts";
import { GateSettings } from "../harness/gate/settings.ts";
import { Endpoint } from "../models/http/settings.ts";
import { MAX_ERRANDS } from "../tasks/errands/suite.ts";

const count = z.int().positive();

const Tasks = z.discriminatedUnion(
  "suite",
  [
    z.strictObject({
      suite: z.undefined().optional(),
      file: z.string(),
      verifier: z.literal("exact").default("exact"),
    }),
    z
      .strictObject({
        suite: z.literal("errands"),
        seed: z.int().default(0),
        train: count.default(600),
        validation: count.default(96),
        test: count.default(144),
      })
      .refine((sizes) => sizes.train + sizes.validation + sizes.test <= MAX_ERRANDS, {
        error: `the suite has at most ${MAX_ERRANDS} tasks`,
      }),
  ],
  "give either file: PATH or suite: errands",
);

const Embedded = z.strictObject({
  provider: z.literal("embedded").default("embedded"),
  model: z.string().default("HuggingFaceTB/SmolLM2-135M-Instruct"),
});

const ModelName = z.string().regex(/^(?!policy$|meta$)[a-z][\w-]*$/i);

const Settings = z.strictObject({
  tasks: Tasks,
  harness: z.string(),
  policy: z
    .discriminatedUnion("provider", [Embedded, Endpoint], "give embedded, openai or anthropic")
    .prefault({}),
  /** For sub-agents and routes. */
  models: z
    .record(ModelName, Endpoint, "name each endpoint with a word other than policy and meta")
    .default({}),
  cycles: z.int().nonnegative().default(6),
  mode: z.enum(["co-evolve", "harness-only", "model-only", "frozen"]).default("co-evolve"),
  seed: z.int().default(0),
  rollout: z
    .strictObject({
      temperature: z.number().positive().default(1),
      evalTemperature: z.number().nonnegative().default(0),
      maxTokens: count.optional(),
      maxTurns: count.optional(),
    })
    .prefault({}),
  collect: z.strictObject({ tasks: count.default(64), samples: count.default(8) }).prefault({}),
  evolve: EvolveSettings.prefault({}),
  gate: GateSettings.prefault({}),
  train: TrainSettings.prefault({}),
  measure: z.strictObject({ every: count.default(1) }).prefault({}),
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
  const config = parseYaml(await readText(path), path, Config, (document) => {
    for (const { keys, value } of settings) document.setIn(keys, document.createNode(parse(value)));
  });
  const beside = (relative: string): string => resolve(dirname(path), relative);
  const { tasks, harness, policy, evolve } = config;
  const isEmbedded = policy.provider === "embedded";
  const isFolder = isEmbedded && existsSync(beside(policy.model));
  const located = (words: string[]): string[] =>
    words.map((word) => (/^\.\.?\//.test(word) ? beside(word) : word));
  const command = evolve.command && { ...evolve.command, run: located(evolve.command.run) };
  const { command: trainer } = config.train;
  if (isEmbedded && !isFolder && !/^\w[\w.-]*(\/\w[\w.-]*)?$/.test(policy.model)) {
    throw new InputError(
      `${path}: policy.model: "${policy.model}" is neither a folder nor a Hugging Face name.`,
    );
  }
  return {
    ...config,
    tasks: tasks.suite ? tasks : { ...tasks, file: beside(tasks.file) },
    harness: beside(harness),
    evolve: { ...evolve, command },
    train: {
      ...config.train,
      command: trainer && {
        ...trainer,
        run: located(trainer.run),
        reload: trainer.reload && located(trainer.reload),
      },
    },
    policy: { ...policy, model: isFolder ? beside(policy.model) : policy.model },
  };
}

export const evolves = ({ mode }: Config): boolean => mode === "co-evolve" || mode === "harness-only";
export const trains = ({ mode }: Config): boolean => mode === "co-evolve" || mode === "model-only";
/** Whether a validation or test episode comes out the same each time it runs. A server's never quite does. */
export const isDeterministic = ({ policy, rollout }: Config): boolean =>
  policy.provider === "embedded" && rollout.evalTemperature === 0;
