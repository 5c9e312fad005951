/** Tries an environment without a model: one train task, from its start to its verdict. */
import { InputError, messageOf } from "../core/errors.ts";
import { checkReward, type Environment, type Session, tasksOf } from "./environment.ts";

export interface EnvironmentCheck {
  taskId: string;
  /** The names of the tools that the task offers. */
  tools: string[];
  /** What doing nothing earns. */
  reward: number;
}

/** Throws an InputError that names the task and the step that failed. The environment stays open. */
export async function checkEnvironment(environment: Environment): Promise<EnvironmentCheck> {
  const task = tasksOf(environment, "train")[0] ?? environment.tasks[0];
  if (!task) throw new InputError("There is no task to try.");
  let session: Session | undefined;
  try {
    session = await environment.start(task);
    const { reward } = await session.verify("");
    checkReward(environment, reward);
    return { taskId: task.id, tools: session.tools.map(({ name }) => name), reward };
  } catch (error) {
    const step = session ? "its verifier fails on an empty reply" : "it does not start";
    throw new InputError(`Task ${JSON.stringify(task.id)}: ${step}: ${messageOf(error)}`);
  } finally {
    await session?.close?.();
  }
}
