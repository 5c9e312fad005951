/** Chooses the sandbox, and sorts the tasks into those that can run in it and those that are refused. */

import { basename, dirname, join, relative, sep } from "node:path";
import PQueue from "p-queue";
import { InputError, messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/random.ts";
import type { Split } from "../../core/types.ts";
import { type Environment, EnvironmentDown, type Task } from "../environment.ts";
import { splitNamed, splitsOf } from "../splits.ts";
import { bubblewrap } from "./bubblewrap.ts";
import { docker } from "./docker.ts";
import { checkSolution, startEpisode } from "./episode.ts";
import { findTasks, type HarborTask, readTask } from "./folder.ts";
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

/** A label that is not understood may mean "held out", so its task is never left to the draw unasked. */
function splitOf({ folder, config }: HarborTask, { harbor, splits = {} }: HarborSettings): Split | undefined {
  const label = String(config.metadata.split ?? "");
  const split = Object.hasOwn(splits, label) ? splits[label] : splitNamed(label);
  if (label && split === undefined) {
    throw new InputError(
      `${join(folder, "task.toml")}: metadata.split: "${label}" is not train, validation or test. Say what it stands for, like tasks.splits: { ${label}: test }, or null for no split.`,
    );
  }
  return split ?? splitNamed(dirname(relative(harbor, folder)).split(sep)[0]);
}

export async function loadHarbor(settings: HarborSettings): Promise<Environment> {
  const { harbor: root, timeout, concurrency } = settings;
  const folders = await findTasks(root);
  const sandbox = await chooseSandbox(settings);
  // Bubblewrap has this machine's programs in place of the image's, and only a run shows whether they do.
  const { checkSolutions = sandbox.name === "bubblewrap" } = settings;
  const starts = new Map<string, Environment["start"]>();

  const idOf = (folder: string): string => relative(root, folder).replaceAll(sep, "/") || basename(folder);
  const queue = new PQueue({ concurrency });
  /** Gives the line that refuses the task, in place of a failure. */
  const attempt = <T>(folder: string, work: () => Promise<T>): Promise<T | string> =>
    queue.add(work).catch((error) => {
      if (error instanceof EnvironmentDown) throw error;
      return `${idOf(folder)}: ${messageOf(error)}`;
    });

  async function admit(task: HarborTask, split?: Split): Promise<Omit<Task, "split"> & Partial<Task>> {
    const [id, open] = [idOf(task.folder), await sandbox.plan(task)];
    if (checkSolutions) await checkSolution(task, open);
    starts.set(id, () => startEpisode(task, open, timeout));
    return { id, prompt: task.instruction, split, version: hashOf(task.digest, sandbox.name, task.network) };
  }

  const read = await Promise.all(
    folders.map((folder) => attempt(folder, () => readTask(folder, settings.network))),
  );
  // All labels are checked before any solution is run.
  const splits = read.map((task) => (typeof task === "string" ? undefined : splitOf(task, settings)));
  const results = await Promise.all(
    read.map((task, i) =>
      typeof task === "string" ? task : attempt(task.folder, () => admit(task, splits[i])),
    ),
  );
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
