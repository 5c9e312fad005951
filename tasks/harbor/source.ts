import { z } from "zod";
import { defineSource } from "../source.ts";

export const harbor = defineSource({
  settings: z.strictObject({ harbor: z.never() }),
  load: ({ harbor }) => harbor,
});
