import { z } from "zod";
import type { EnvironmentDefinition } from "../../tasks/module/define.ts";
import { tool } from "../../tasks/tools.ts";
import episode from "./episode.json";

const lookUp = tool("look_up", episode.tool, z.object({ page: z.int() }), () => episode.page);

export default {
  start: () => ({ tools: [lookUp], verify: (reply) => reply === "42" }),
} satisfies EnvironmentDefinition;
