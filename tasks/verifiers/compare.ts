/** The verifiers that compare the reply with the task's answer, and give 1 or 0. To add one, list it twice here. */
import { z } from "zod";
import { hashOf } from "../../core/random.ts";
import { gaia } from "./gaia.ts";
import { json } from "./json.ts";
import { numeric } from "./numeric.ts";
import { lastMatch, Pattern, regex } from "./regex.ts";
import { type Match, type Verifier, Weight } from "./verifier.ts";

const exact: Match = { matches: (reply, answer) => reply.trim() === answer };

export const MATCHES = { exact, numeric, regex, json, gaia };

/** `extract` picks the part of the reply that is compared. */
const Common = z.strictObject({ extract: Pattern.optional(), weight: Weight });

export const CompareSettings = z.discriminatedUnion("type", [
  Common.extend({ type: z.enum(["exact", "json", "gaia"]) }),
  Common.extend({ type: z.literal("numeric"), tolerance: z.number().nonnegative().optional() }),
  Common.extend({ type: z.literal("regex"), pattern: Pattern.optional() }),
]);

export function compareVerifier({ weight: _, ...settings }: z.output<typeof CompareSettings>): Verifier {
  const { type, extract } = settings;
  const { check, matches } = MATCHES[type] as Match;
  return {
    version: hashOf(settings),
    needsAnswer: !("pattern" in settings),
    check: (answer, nested) =>
      nested && type !== "json" ? `is a list or an object, which ${type} cannot compare` : check?.(answer),
    verify(reply, { answer }) {
      const part = reply !== null && extract !== undefined ? lastMatch(extract, reply) : reply;
      const success = part != null && matches(part, answer, settings);
      // A pattern is no reply.
      return { reward: Number(success), success, ...(type !== "regex" && { expected: answer }) };
    },
  };
}
