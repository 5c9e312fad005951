/** The smoke test for new code: real episodes of train tasks, with replies that cost no model call. */
import type { Trajectory } from "../../core/types.ts";
import type { Environment } from "../../tasks/environment.ts";
import { type HarnessTool, specOf } from "../components.ts";
import { attempt } from "../episode.ts";
import type { Harness } from "../harness.ts";
import { type Reply, reciter } from "../reciter.ts";

const EPISODES = 3;
const EXAMPLES: Record<string, unknown> = {
  string: "a",
  number: 1,
  integer: 1,
  boolean: true,
  array: [],
  object: {},
};

function callOf(tool: HarnessTool): Reply {
  const args = Object.entries(specOf(tool).parameters.properties ?? {}).map(([key, schema]) => [
    key,
    schema.enum?.[0] ?? EXAMPLES[schema.type ?? "string"],
  ]);
  return { text: "", calls: [{ name: tool.name, arguments: JSON.stringify(Object.fromEntries(args)) }] };
}

/** Recites recorded episodes, and calls each tool that has code once. Gives the first error, or null. */
export async function smokeTest(
  harness: Harness,
  environment: Environment,
  modelNames: string[],
  recorded: Trajectory[],
): Promise<string | null> {
  const runs = recorded
    .slice(0, EPISODES)
    .map(({ taskId, turns }) => ({ taskId, replies: turns as Reply[] }));
  for (const tool of harness.tools.filter(({ code }) => code !== undefined)) {
    runs.push({ taskId: runs[0].taskId, replies: [callOf(tool)] });
  }
  for (const { taskId, replies } of runs) {
    const model = reciter(replies);
    const { outcome } = await attempt(environment, {
      harness,
      model,
      models: Object.fromEntries(modelNames.map((name) => [name, model])),
      task: environment.tasks.find(({ id }) => id === taskId) as Environment["tasks"][number],
      seed: 0,
      temperature: 1,
      maxTokens: 1,
      maxTurns: Math.max(1, replies.length),
    });
    if (outcome.status === "error") return outcome.feedback;
  }
  return null;
}
