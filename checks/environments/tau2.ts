/**
 * tau2-bench's solo tasks through the bridge: the reference actions, none, and each task with another's.
 * Usage: PYTHON CHECKOUT, where PYTHON has that checkout of sierra-research/tau2-bench installed.
 */
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { formatCall } from "../../harness/protocol.ts";
import type { Task } from "../../tasks/environment.ts";
import { expectAll, load, play } from "./play.ts";

interface Published {
  id: string;
  evaluation_criteria: { actions: { name: string; arguments: Record<string, unknown> }[] | null };
}

const idOf = (published: string): string => createHash("sha256").update(published).digest("hex").slice(0, 12);

/** Its assertion wants a notification dismissed, and its database check wants it as the reference leaves it: unread. */
const UNSOLVABLE = idOf("update_task_with_user_tools");
/** Its assertion raises an exception unless the agent has created a task. */
const RAISES = idOf("create_task_1_with_env_assertions");

const [python, checkout] = process.argv.slice(2);
const env = ["LITELLM_LOCAL_MODEL_COST_MAP", "TAU2_DATA_DIR"].filter((name) => name in process.env);
for (const [domain, name] of [
  ["mock", "tasks.json"],
  ["telecom", "tasks_small.json"],
]) {
  const file = resolve(checkout, "data/tau2/domains", domain, name);
  const published: Published[] = JSON.parse(readFileSync(file, "utf8"));
  const environment = await load({ command: [python, "-m", "coevo_tau2", domain, "--tasks", file], env });
  const actionsOf = (task: Task) =>
    published.find(({ id }) => idOf(id) === task.id)?.evaluation_criteria.actions ?? [];
  const reference = (task: Task): string[] =>
    actionsOf(task).map((action) => formatCall(action.name, action.arguments));
  const { tasks } = environment;
  const others = (task: Task): string[] =>
    reference(
      tasks.find(
        (other) => !actionsOf(other).some((a) => actionsOf(task).some((b) => a.name === b.name)),
      ) as Task,
    );
  const solvable = tasks.filter(({ id }) => id !== UNSOLVABLE);
  expectAll(
    `tau2 ${domain}, reference actions`,
    await play(environment, (task) => [...reference(task), "done()"], solvable),
    1,
  );
  const scored = tasks.filter(({ id }) => id !== RAISES);
  expectAll(`tau2 ${domain}, no action`, await play(environment, () => ["done()"], scored), 0);
  expectAll(
    `tau2 ${domain}, another task's actions`,
    await play(environment, (task) => [...others(task), "done()"], scored),
    0,
  );
  const raising = tasks.filter(({ id }) => id === RAISES);
  if (raising.length > 0)
    expectAll(
      `tau2 ${domain}, an evaluator that raises`,
      await play(environment, () => ["done()"], raising),
      null,
    );
  await environment.close?.();
}
