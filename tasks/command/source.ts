import { z } from "zod";
import { defineSource } from "../source.ts";

export const command = defineSource({
  settings: z.strictObject({ command: z.never() }),
  load: ({ command }) => command,
});
