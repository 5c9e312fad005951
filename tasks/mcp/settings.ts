import { z } from "zod";
import { Path, Program } from "../../core/paths.ts";
import { chosenBy } from "../../core/schemas.ts";
import { VariableName } from "../../core/variables.ts";
import { keyIn } from "../source.ts";

const Common = z.strictObject({
  /** Those that the agent is offered. The default is all. */
  tools: z.array(z.string()).optional(),
  /** One connection serves every episode. Only for tools that keep no state. */
  shared: z.boolean().default(false),
  /** Episodes at a time. The default is 8, and no limit where it is shared. */
  concurrency: z.int().positive().optional(),
});

const KINDS = {
  command: Common.extend({
    command: Program,
    /** The default is the episode's own folder. */
    cwd: Path.optional(),
    env: z.array(VariableName).default([]),
  }),
  url: Common.extend({ url: z.url({ protocol: /^https?$/ }), apiKeyEnv: VariableName.optional() }),
};

export const ServerSettings = chosenBy(Object.values(KINDS), (given) => {
  const key = keyIn(KINDS, given);
  return key ? KINDS[key] : "give a command or a url";
});
export type ServerSettings = z.output<typeof ServerSettings>;
