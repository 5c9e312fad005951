/** What the schemas of users' settings share: unions with clear errors, hints for misspelt keys, and JSON Schema for editors. */
import { distance } from "fastest-levenshtein";
import { z } from "zod";

const plain = (key: string): string => key.toLowerCase().replace(/[-_]/g, "");

function hintFor(key: string, known: string[]): string {
  const gap = (other: string): number => distance(plain(key), plain(other));
  const [nearest] = known.toSorted((a, b) => gap(a) - gap(b));
  return nearest && gap(nearest) <= Math.max(2, key.length / 3)
    ? `Did you mean ${nearest}?`
    : `The keys here are ${known.join(", ") || "none"}.`;
}

/** As `safeParse`, but the message for an unknown key names the nearest known one. */
export function check<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
): z.ZodSafeParseResult<z.output<Schema>> {
  return schema.safeParse(value, {
    error: (issue) =>
      issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject
        ? issue.keys
            .map(
              (key) =>
                `unknown key ${JSON.stringify(key)}. ${hintFor(key, Object.keys((issue.inst as z.ZodObject).shape))}`,
            )
            .join(" ")
        : undefined,
  });
}

const unions = new WeakMap<object, z.ZodType[]>();

/** A union of `options` whose errors are those of the one that `choose` picks, or else the message that it gives. */
export function chosenBy<Schema extends z.ZodType>(
  options: Schema[],
  choose: (given: unknown) => NoInfer<Schema> | string,
): z.ZodType<z.output<Schema>> {
  const union = z.unknown().transform((given, context): z.output<Schema> => {
    const schema = choose(given);
    const parsed = typeof schema === "string" ? undefined : check(schema, given);
    if (parsed?.success) return parsed.data;
    for (const issue of parsed?.error.issues ?? [{ code: "custom", message: schema }])
      context.issues.push({ ...issue, input: given } as z.core.$ZodRawIssue);
    return z.NEVER;
  });
  unions.set(union, options);
  return union;
}

export function oneOrMore<T>(schema: z.ZodType<T>): z.ZodType<T | T[]> {
  const list = z.array(schema).min(1);
  return chosenBy<z.ZodType<T | T[]>>([schema, list], (given) => (Array.isArray(given) ? list : schema));
}

/** What may be written, in the draft that YAML editors read. */
export function jsonSchemaOf(schema: z.ZodType): z.core.JSONSchema.JSONSchema {
  return z.toJSONSchema(schema, {
    io: "input",
    target: "draft-7",
    override({ zodSchema, jsonSchema }) {
      const options = unions
        .get(zodSchema)
        ?.map((option) => ({ ...jsonSchemaOf(option), $schema: undefined }));
      if (options) jsonSchema.anyOf = options;
    },
  });
}
