/**
 * tau2-bench's solo tasks through the bridge: the reference actions, none, and each task with another's.
 * Usage: PYTHON CHECKOUT, where PYTHON has that checkout of sierra-research/tau2-bench installed.
 */
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { formatCall } from "../../harness/protocol.ts";
import type { Task } from "../../tasks/environment.ts";
import { expectAll, load, play } from "./play.ts";

interface Published {
  id: string;
  evaluation_criteria: { actions: { name: string; arguments: Record<string, unknown> }[] | null };
}

const [python, checkout] = process.argv.slice(2);
for (const [domain, name] of [
  ["mock", "tasks.json"],
  ["telecom", "tasks_small.json"],
]) {
  const file = resolve(checkout, "data/tau2/domains", domain, name);
  const published: Published[] = JSON.parse(readFileSync(file, "utf8"));
  const environment = await load({ command: [python, "-m", "coevo_tau2", domain, "--tasks", file] });
  const actionsOf = (task: Task) =>
    published.find(({ id }) => id === task.id)?.evaluation_criteria.actions ?? [];
  const reference = (task: Task): string[] =>
    actionsOf(task).map((action) => formatCall(action.name, action.arguments));
  const { tasks } = environment;
  const others = (task: Task): string[] =>
    reference(
      tasks.find(
        (other) => !actionsOf(other).some((a) => actionsOf(task).some((b) => a.name === b.name)),
      ) as Task,
    );
  expectAll(
    `tau2 ${domain}, reference actions`,
    await play(environment, (task) => [...reference(task), "done()"]),
    1,
  );
  expectAll(`tau2 ${domain}, no action`, await play(environment, () => ["done()"]), 0);
  expectAll(
    `tau2 ${domain}, another task's actions`,
    await play(environment, (task) => [...others(task), "done()"]),
    0,
  );
  await environment.close?.();
}
