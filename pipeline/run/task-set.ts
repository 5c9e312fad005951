/**
 * Every task that a campaign has met. Train and validation tasks may come, change and go. The test tasks that it
 * began with are pinned, so that all points of its curve are scored on the same ones.
 */
import { join } from "node:path";
import { InputError } from "../../core/errors.ts";
import type { Split } from "../../core/types.ts";
import type { Environment, Task } from "../../tasks/environment.ts";
import { readJson, writeJson } from "../folder.ts";

interface Known {
  id: string;
  split: Split;
  /** The first cycle that may use it. */
  since: number;
  firstVersion: string;
  /** Only if it is another by now. */
  version?: string;
}

export interface TaskSet {
  /** Of the tasks that the campaign began with. */
  fingerprint: string;
  /** The first cycle after train or validation tasks last came or changed. */
  changedAt: number;
  tasks: Known[];
}

const SHOWN = 10;

const pathIn = (dir: string): string => join(dir, "task-set.json");
const isPinned = ({ split, since }: Known): boolean => split === "test" && since === 0;
const byId = <T extends { id: string }>(tasks: T[]): Map<string, T> =>
  new Map(tasks.map((task) => [task.id, task]));
const versionOf = (task: Task, environment: Environment): string => task.version ?? environment.fingerprint;

/** Null for a new campaign, and for one that has only recorded a fingerprint so far. */
export const readTaskSet = (dir: string): Promise<TaskSet | null> => readJson(pathIn(dir));

/** Refuses tasks that would spoil the curve. */
export function checkTasks(set: TaskSet, environment: Environment, dir: string): void {
  const tasks = byId(environment.tasks);
  const changes = set.tasks.flatMap((known) => {
    const [task, name] = [tasks.get(known.id), `  ${JSON.stringify(known.id)}`];
    if (task && task.split !== known.split) return `${name} moved from ${known.split} to ${task.split}`;
    if (!isPinned(known)) return [];
    if (!task) return `${name}, a test task, is gone`;
    if (versionOf(task, environment) === known.firstVersion) return [];
    return `${name}, a test task, has changed or is scored in another way: ${JSON.stringify(task.prompt.slice(0, 60))}`;
  });
  if (changes.length === 0) return;
  const more = changes.length > SHOWN ? [`  and ${changes.length - SHOWN} more`] : [];
  const lines = [...changes.slice(0, SHOWN), ...more].join("\n");
  throw new InputError(
    `These tasks would spoil the curve of the campaign in ${dir}:\n${lines}\nChange them back, or give another --dir.`,
  );
}

/** The set with the environment's tasks in it, of which new ones are used from `cycle`, and a line on what is new. */
export function admit(
  set: TaskSet | null,
  environment: Environment,
  cycle: number,
): { set: TaskSet; changed: string[]; news: string | null } {
  const known = byId(set?.tasks ?? []);
  const changed: string[] = [];
  const counts = { new: 0, heldOut: 0 };
  for (const task of environment.tasks) {
    const { id, split } = task;
    const [old, version] = [known.get(id), versionOf(task, environment)];
    if (old && version === (old.version ?? old.firstVersion)) continue;
    known.set(id, old ? { ...old, version } : { id, split, since: set ? cycle : 0, firstVersion: version });
    if (old && split !== "test") changed.push(id);
    else if (set && split !== "test") counts.new++;
    else if (set && !old && cycle > 0) counts.heldOut++;
  }
  const news = [
    counts.new && `${counts.new} new, used from cycle ${cycle}`,
    changed.length && `${changed.length} changed`,
    counts.heldOut && `${counts.heldOut} new in the test split, held out and not scored`,
  ].filter(Boolean);
  return {
    set: {
      fingerprint: set?.fingerprint ?? environment.fingerprint,
      changedAt: counts.new + changed.length > 0 ? cycle : (set?.changedAt ?? 0),
      tasks: [...known.values()],
    },
    changed,
    news: news.length > 0 ? `tasks: ${news.join("; ")}` : null,
  };
}

export async function saveTaskSet(dir: string, set: TaskSet): Promise<void> {
  await writeJson(join(dir, "tasks.json"), Object.fromEntries(set.tasks.map(({ id, split }) => [id, split])));
  await writeJson(pathIn(dir), set);
}

/** The environment as `cycle` sees it. A changed task is marked, since its old episodes may name no version. */
export function environmentAt(set: TaskSet, environment: Environment, cycle: number): Environment {
  const known = byId(set.tasks);
  const tasks = environment.tasks.flatMap((task) => {
    const entry = known.get(task.id) as Known;
    if (entry.split === "test" ? !isPinned(entry) : entry.since > cycle) return [];
    const { firstVersion, version = firstVersion } = entry;
    return version === firstVersion ? task : { ...task, isRevised: true };
  });
  return { ...environment, tasks, start: (task) => environment.start(task) };
}
