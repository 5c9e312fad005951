/** The user's own tasks, tools and verifier: a file, a module, or both, with tools from MCP servers besides. */
import { z } from "zod";
import { Path } from "../../core/paths.ts";
import { oneOrMore } from "../../core/schemas.ts";
import { Columns, Files } from "../file/settings.ts";
import { ServerSettings } from "../mcp/settings.ts";
import { defineSource } from "../source.ts";
import { VerifierSettings } from "../verifiers/verifiers.ts";

const OwnSettings = z.strictObject({
  file: Files.optional(),
  columns: Columns.optional(),
  module: Path.optional(),
  /** The default is `exact`, or with a module its own. */
  verifier: VerifierSettings.optional(),
  mcp: oneOrMore(ServerSettings).optional(),
  /** Seconds for one call of a tool, of the verifier, or of a module's `start`. */
  timeout: z.number().positive().max(86_400).optional(),
});
export type OwnSettings = z.output<typeof OwnSettings>;

export const own = defineSource({
  settings: OwnSettings,
  load: async (settings) => (await import("./environment.ts")).ownEnvironment(settings),
});
