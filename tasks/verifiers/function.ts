/** The default export of a TypeScript module. */
import { z } from "zod";
import { InputError } from "../../core/errors.ts";
import { Path } from "../../core/paths.ts";
import { within } from "../module/within.ts";
import { type Verifier, verdictOf, Weight } from "./verifier.ts";

export const FunctionSettings = z.strictObject({ module: Path, weight: Weight });

export async function functionVerifier(path: string, timeout: number): Promise<Verifier> {
  const { exported, version } = await (await import("../module/import.ts")).importModule(path);
  if (typeof exported !== "function")
    throw new InputError(`${path}: its default export must be a function of the reply and the task.`);
  return {
    version,
    needsAnswer: false,
    readsFields: true,
    verify: async (reply, { task, answer, context }) =>
      verdictOf(
        await within(timeout, "The verifier", exported(reply, { ...structuredClone(task), answer }, context)),
      ),
  };
}
