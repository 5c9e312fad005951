/** Chooses the sandbox, and sorts the tasks into those that can run in it and those that are refused. */
import { basename, dirname, relative, sep } from "node:path";
import PQueue from "p-queue";
import { InputError, messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/random.ts";
import { type Environment, EnvironmentDown, type Task } from "../environment.ts";
import { splitNamed, splitsOf } from "../splits.ts";
import { bubblewrap } from "./bubblewrap.ts";
import { docker } from "./docker.ts";
import { checkSolution, startEpisode } from "./episode.ts";
import { findTasks, readTask } from "./folder.ts";
import type { Sandbox } from "./sandbox.ts";
import type { HarborSettings } from "./source.ts";

const NAMED = 20;

async function chooseSandbox({ harbor, sandbox: wanted }: HarborSettings): Promise<Sandbox> {
  const faults = [];
  for (const sandbox of [docker(), bubblewrap([harbor, process.cwd()])]) {
    if (wanted !== "auto" && wanted !== sandbox.name) continue;
    const fault = await sandbox.fault();
    if (fault === undefined) return sandbox;
    faults.push(`${sandbox.name}: ${fault.trim()}`);
  }
  throw new InputError(
    `${harbor}: Harbor tasks run only in a sandbox. Start Docker, or install bubblewrap.\n${faults.join("\n")}`,
  );
}

export async function loadHarbor(settings: HarborSettings): Promise<Environment> {
  const { harbor: root, timeout, concurrency } = settings;
  const folders = await findTasks(root);
  const sandbox = await chooseSandbox(settings);
  // Bubblewrap has this machine's programs in place of the image's, and only a run shows whether they do.
  const { checkSolutions = sandbox.name === "bubblewrap" } = settings;
  const starts = new Map<string, Environment["start"]>();

  async function admit(folder: string): Promise<(Omit<Task, "split"> & Partial<Task>) | string> {
    const path = relative(root, folder);
    const id = path.replaceAll(sep, "/") || basename(folder);
    try {
      const task = await readTask(folder, settings.network);
      const open = await sandbox.plan(task);
      if (checkSolutions) await checkSolution(task, open);
      starts.set(id, () => startEpisode(task, open, timeout));
      const split = task.split ?? splitNamed(dirname(path).split(sep)[0]);
      return {
        id,
        prompt: task.instruction,
        split,
        version: hashOf(task.digest, sandbox.name, task.network),
      };
    } catch (error) {
      if (error instanceof EnvironmentDown) throw error;
      return `${id}: ${messageOf(error)}`;
    }
  }

  const results = await new PQueue({ concurrency }).addAll(folders.map((folder) => () => admit(folder)));
  const admitted = results.filter((result) => typeof result !== "string");
  const tasks = splitsOf(admitted).map((split, i) => ({ ...admitted[i], split }));
  const refused = results.filter((result) => typeof result === "string");
  if (tasks.length === 0) {
    const rest = refused.length > NAMED ? [`and ${refused.length - NAMED} more`] : [];
    throw new InputError(
      [`${root}: no task can run in ${sandbox.name}.`, ...refused.slice(0, NAMED), ...rest].join("\n"),
    );
  }
  return {
    tasks,
    refused,
    concurrency,
    fingerprint: hashOf(tasks),
    start: (task) => (starts.get(task.id) as Environment["start"])(task),
  };
}
