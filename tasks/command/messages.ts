/** What the program may answer. A null stands for a missing field, as many languages write it. */
import { z } from "zod";
import { RewardRange } from "../source.ts";
import { splitNamed } from "../splits.ts";

const optional = <T extends z.ZodType>(schema: T) =>
  schema.nullish().transform((value) => value ?? undefined);
const withDefault = <T extends z.ZodType>(schema: T, fallback: z.output<T>) =>
  schema.nullish().transform((value) => value ?? fallback);

const Name = z.union([z.string().min(1), z.int()], "give text or a whole number").transform(String);

const Listing = z.object({
  tasks: z.array(
    z.object({
      id: Name,
      prompt: withDefault(z.string(), ""),
      split: optional(z.string().refine(splitNamed, "give train, validation or test").transform(splitNamed)),
      version: optional(Name),
    }),
  ),
  rewardRange: withDefault(RewardRange, [0, 1]),
  concurrency: optional(z.int().positive()),
});

const Tool = z.object({
  name: z.string().regex(/^[A-Za-z_][\w-]*$/, "use letters, digits, _ and -"),
  description: withDefault(z.string(), ""),
  parameters: withDefault(z.looseObject({}), { type: "object", properties: {} }),
});

export const RESULTS = {
  tasks: Listing,
  start: z.object({ prompt: optional(z.string()), tools: withDefault(z.array(Tool), []) }),
  call: z.object({ text: z.string(), error: optional(z.boolean()), done: optional(z.boolean()) }),
  verify: z.object({
    reward: z.number(),
    success: optional(z.boolean()),
    feedback: optional(z.string()),
    expected: optional(z.string()),
  }),
  close: z.unknown(),
};

export type Method = keyof typeof RESULTS;
export type Result<M extends Method> = z.output<(typeof RESULTS)[M]>;
