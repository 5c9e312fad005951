import { z } from "zod";
import type { Environment } from "./environment.ts";

/** One kind of `tasks:` in a config. It loads its heavy imports in `load`. */
export interface Source<Settings extends z.ZodType = z.ZodType> {
  settings: Settings;
  load(settings: z.output<Settings>): Promise<Environment>;
}

export const defineSource = <Settings extends z.ZodType>(source: Source<Settings>): Source<Settings> =>
  source;

/** A union whose errors are those of the one schema that `choose` picks, or else the message that it gives. */
export function chosenBy<Schema extends z.ZodType>(
  choose: (given: unknown) => Schema | string,
): z.ZodType<z.output<Schema>> {
  return z.unknown().transform((given, context): z.output<Schema> => {
    const schema = choose(given);
    const parsed = typeof schema === "string" ? undefined : schema.safeParse(given);
    if (parsed?.success) return parsed.data;
    for (const issue of parsed?.error.issues ?? [{ code: "custom", message: schema }])
      context.issues.push({ ...issue, input: given } as z.core.$ZodRawIssue);
    return z.NEVER;
  });
}

/** The first key of `kinds` that the settings have. */
export const keyIn = <Key extends string>(kinds: Record<Key, unknown>, settings: unknown): Key | undefined =>
  (Object.keys(kinds) as Key[]).find((key) => key in Object(settings));

export const oneOrMore = <T>(schema: z.ZodType<T>): z.ZodType<T | T[]> =>
  chosenBy((given) => (Array.isArray(given) ? z.array(schema).min(1) : schema));

export const RewardRange = z
  .tuple([z.number(), z.number()])
  .refine(([lowest, highest]) => lowest < highest, "give the lowest reward, then the highest");
