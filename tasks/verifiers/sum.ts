/** The weighted mean of several verifiers. It is a success only if each is, and an error if one is. */
import { hashOf } from "../../core/random.ts";
import type { Verdict } from "../environment.ts";
import type { Verifier } from "./verifier.ts";

export interface Term {
  name: string;
  weight: number;
  verifier: Verifier;
}

export function weightedSum(terms: Term[]): Verifier {
  const verifiers = terms.map(({ verifier }) => verifier);
  const total = terms.reduce((sum, { weight }) => sum + weight, 0);
  const comparing = verifiers.filter(({ needsAnswer }) => needsAnswer);
  return {
    version: hashOf(terms.map(({ weight, verifier }) => [weight, verifier.version])),
    needsAnswer: comparing.length > 0,
    readsFields: verifiers.some(({ readsFields }) => readsFields),
    check: (answer, nested) => comparing.map(({ check }) => check?.(answer, nested)).find(Boolean),
    async verify(reply, subject) {
      const verdicts: Verdict[] = [];
      for (const verifier of verifiers) verdicts.push(await verifier.verify(reply, subject));
      const notes = verdicts.map(
        ({ reward, feedback }, i) => `${terms[i].name}: ${reward}${feedback ? ` (${feedback})` : ""}`,
      );
      return {
        reward: verdicts.reduce((sum, { reward }, i) => sum + terms[i].weight * reward, 0) / total,
        success: verdicts.every(({ success }) => success),
        feedback: notes.join("; "),
        expected: verdicts.find(({ expected }) => expected !== undefined)?.expected,
      };
    },
  };
}
