import { z } from "zod";
import { Program } from "../../core/paths.ts";

export const AgentSettings = z.strictObject({ command: Program });
export type AgentSettings = z.output<typeof AgentSettings>;
