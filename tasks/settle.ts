/** What holds for the tasks of every source. */
import { InputError } from "../core/errors.ts";
import { hashOf, mapKeyOf } from "../core/random.ts";
import type { Environment, Task } from "./environment.ts";

/** Refuses a shared id and a prompt in two splits, and gives each task its final version. `name` names the source. */
export function settleTasks(environment: Environment, name: string): void {
  const placeOf = (task: Task): string =>
    environment.placeOf?.(task) ?? `${name}, task ${JSON.stringify(task.id)}`;
  const [byId, byPrompt] = [new Map<string, Task>(), new Map<string, Task>()];
  for (const task of environment.tasks) {
    const { id, prompt, split } = task;
    const fault = (cause: string): InputError => new InputError(`${placeOf(task)}: ${cause}`);
    const key = mapKeyOf(prompt);
    // A task whose prompt is known only once it starts has an empty one here.
    const twin = prompt ? byPrompt.get(key) : undefined;
    if (twin && twin.split !== split) {
      throw fault(
        `this ${split} prompt is also in the ${twin.split} split (${placeOf(twin)}). Remove one of them.`,
      );
    }
    const namesake = byId.get(id);
    if (namesake) {
      const clash =
        prompt && namesake.prompt === prompt ? "prompt with another answer or other fields" : `id "${id}"`;
      throw fault(`another task has the same ${clash} (${placeOf(namesake)}). Give each an id of its own.`);
    }
    byId.set(id, task);
    byPrompt.set(key, task);
    task.version = hashOf(prompt, task.version ?? environment.fingerprint).slice(0, 12);
  }
}
