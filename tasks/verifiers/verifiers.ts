/** What `tasks.verifier` may be: a name, one verifier's settings, or a list of those with weights. */
import { z } from "zod";
import { chosenBy, oneOrMore } from "../../core/schemas.ts";
import { keyIn } from "../source.ts";
import { CommandSettings, commandVerifier } from "./command.ts";
import { CompareSettings, compareVerifier, MATCHES } from "./compare.ts";
import { FunctionSettings, functionVerifier } from "./function.ts";
import { weightedSum } from "./sum.ts";
import type { Verifier } from "./verifier.ts";

const NAMES = Object.keys(MATCHES) as (keyof typeof MATCHES)[];
const CHOICES = `give one of ${NAMES.join(", ")}, or an object with type, command or module`;
const KINDS = { type: CompareSettings, command: CommandSettings, module: FunctionSettings };

const Name = z.enum(NAMES, CHOICES);

const One = chosenBy([Name, ...Object.values(KINDS)], (given) => {
  const key = keyIn(KINDS, given);
  return key ? KINDS[key] : Name;
});

export const VerifierSettings = oneOrMore(One);

async function loadOne(settings: z.output<typeof One>, timeout: number): Promise<Verifier> {
  if (typeof settings === "string") return compareVerifier({ type: settings });
  if ("type" in settings) return compareVerifier(settings);
  return "command" in settings
    ? commandVerifier(settings, timeout)
    : functionVerifier(settings.module, timeout);
}

export async function loadVerifier(
  settings: z.output<typeof VerifierSettings>,
  timeout: number,
): Promise<Verifier> {
  if (!Array.isArray(settings)) return loadOne(settings, timeout);
  const terms = settings.map(async (given) => {
    const term = typeof given === "string" ? { type: given, weight: 1 } : given;
    const name = "type" in term ? term.type : (keyIn(KINDS, term) as string);
    return { name, weight: term.weight ?? 1, verifier: await loadOne(term, timeout) };
  });
  return weightedSum(await Promise.all(terms));
}
