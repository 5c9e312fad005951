import { z } from "zod";
import { Path } from "../../core/paths.ts";
import { chosenBy, oneOrMore } from "../../core/schemas.ts";

const Paths = oneOrMore(Path);

const BySplit = z
  .strictObject({ train: Paths, validation: Paths, test: Paths })
  .partial()
  .refine((files) => Object.keys(files).length > 0, "give a file for train, validation or test");

export const Files = chosenBy([BySplit, Paths], (given) =>
  typeof given === "object" && !Array.isArray(given) ? BySplit : Paths,
);
export type Files = z.output<typeof Files>;

const Column = z.string().trim().toLowerCase().min(1);

/** Null ignores a column that would otherwise be read. */
export const Columns = z
  .strictObject({
    prompt: Column,
    answer: Column,
    id: Column.nullable(),
    split: Column.nullable(),
    attachment: Column.nullable(),
  })
  .partial();
export type Columns = z.output<typeof Columns>;
