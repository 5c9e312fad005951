/** A program that reads `{reply, task}` as JSON, and prints its score as its last line. It runs in the episode's folder. */
import { availableParallelism } from "node:os";
import PQueue from "p-queue";
import { z } from "zod";
import { programVersion } from "../../core/files.ts";
import { Program } from "../../core/paths.ts";
import { failureOf, runProgram } from "../../core/process.ts";
import { redact } from "../../core/secrets.ts";
import { VariableName, valuesOf, variablesOf } from "../../core/variables.ts";
import { type Verifier, verdictOf, Weight } from "./verifier.ts";

const [KEPT_OUTPUT, SHOWN_ERRORS] = [1_000_000, 2000];

export const CommandSettings = z.strictObject({
  command: Program,
  env: z.array(VariableName).optional(),
  weight: Weight,
});

function scoreIn(output: string): unknown {
  const line = output.trim().split("\n").at(-1) as string;
  try {
    return JSON.parse(line.replace(/^(True|False)$/, (word) => word.toLowerCase()));
  } catch {
    return line;
  }
}

export async function commandVerifier(
  { command, env = [] }: z.output<typeof CommandSettings>,
  timeout: number,
): Promise<Verifier> {
  const secrets = valuesOf(env, "tasks.verifier.env");
  // Hundreds of episodes may end together, and a crowded machine would turn good replies into time-outs.
  const queue = new PQueue({ concurrency: Math.max(8, availableParallelism()) });
  return {
    version: await programVersion(command),
    needsAnswer: false,
    readsFields: true,
    async verify(reply, { task, context }) {
      const result = await queue.add(() =>
        runProgram(command, {
          cwd: context.folder,
          env: variablesOf(env),
          input: `${JSON.stringify({ reply, task })}\n`,
          timeout,
          capture: KEPT_OUTPUT,
        }),
      );
      const cause = failureOf(result, timeout);
      if (!cause) return verdictOf(scoreIn(redact(result.output, secrets)));
      throw new Error(`The verifier ${cause}. ${redact(result.errors, secrets).slice(-SHOWN_ERRORS)}`.trim());
    },
  };
}
