import { z } from "zod";
import { defineSource } from "../source.ts";

export const openenv = defineSource({
  settings: z.strictObject({ openenv: z.never() }),
  load: ({ openenv }) => openenv,
});
