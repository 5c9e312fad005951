import { z } from "zod";
import { Program } from "../../core/paths.ts";
import { chosenBy } from "../../core/schemas.ts";
import { VariableName } from "../../core/variables.ts";
import { Endpoint } from "../../models/http/settings.ts";

const count = z.int().positive();

export const RISKS = ["none", "low", "medium", "high"] as const;
export type Risk = (typeof RISKS)[number];

export const Command = z.strictObject({
  /** The program and its arguments. No shell reads them. */
  run: Program,
  timeout: z.number().positive().max(86_400).default(1800),
  /** Variables to pass on, besides those that any program needs. */
  env: z.array(VariableName).default([]),
});

export type Command = z.output<typeof Command>;

const Policy = z.literal("policy").transform((provider) => ({ provider }));
const Agent = z.discriminatedUnion(
  "provider",
  [z.strictObject({ provider: z.literal("policy") }), Endpoint],
  "give policy, or an endpoint whose provider is openai or anthropic",
);

export const EvolveSettings = z
  .strictObject({
    /** The model of all four stages. Without one, and without a command, the built-in evolver works. */
    agent: chosenBy([Policy, Agent], (given) => (given === "policy" ? Policy : Agent)).optional(),
    /** Takes the Evolver's place. */
    command: Command.optional(),
    candidates: count.default(3),
    /** Failed tasks that the Digester reads closely. */
    tasks: count.default(12),
    /** The most evidence in one request. */
    evidenceTokens: z.int().min(200).default(12_000),
    /** Rounds in which the Evolver may read and search the evidence. */
    lookups: z.int().nonnegative().default(2),
    maxTokens: count.default(8192),
    temperature: z.number().nonnegative().default(1),
    patience: count.optional(),
    maxEditCharacters: count.optional(),
    /** The highest risk that ships without a person's approval. */
    maxRisk: z.enum(RISKS).default("high"),
    /** Components that no edit may change. */
    protect: z.array(z.string()).default([]),
  })
  .transform((settings) => {
    // The built-in evolver costs no model calls, and its edits are lists of mined examples.
    const isMeta = Boolean(settings.agent ?? settings.command);
    return {
      ...settings,
      patience: settings.patience ?? (isMeta ? 3 : undefined),
      maxEditCharacters: settings.maxEditCharacters ?? (isMeta ? 8000 : 1_000_000),
    };
  });

export type EvolveSettings = z.output<typeof EvolveSettings>;
