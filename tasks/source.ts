import { z } from "zod";
import type { Environment } from "./environment.ts";

/** One kind of `tasks:` in a config. It loads its heavy imports in `load`. */
export interface Source<Settings extends z.ZodType = z.ZodType> {
  settings: Settings;
  load(settings: z.output<Settings>): Promise<Environment>;
}

export const defineSource = <Settings extends z.ZodType>(source: Source<Settings>): Source<Settings> =>
  source;

/** The first key of `kinds` that the settings have. */
export const keyIn = <Key extends string>(kinds: Record<Key, unknown>, settings: unknown): Key | undefined =>
  (Object.keys(kinds) as Key[]).find((key) => key in Object(settings));

export const RewardRange = z
  .tuple([z.number(), z.number()])
  .refine(([lowest, highest]) => lowest < highest, "give the lowest reward, then the highest");
