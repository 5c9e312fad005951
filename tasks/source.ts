import type { z } from "zod";
import type { Environment } from "./environment.ts";

/** One kind of `tasks:` in a config. It loads its heavy imports in `load`. */
export interface Source<Settings extends z.ZodType = z.ZodType> {
  settings: Settings;
  load(settings: z.output<Settings>): Promise<Environment>;
}

export const defineSource = <Settings extends z.ZodType>(source: Source<Settings>): Source<Settings> =>
  source;
