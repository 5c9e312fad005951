/** Decides which task an imported run belongs to, and that task's split. When in doubt, held out wins. */
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { readText } from "../../core/files.ts";
import { at } from "../../core/json-records.ts";
import { SPLITS, type Split } from "../../core/types.ts";
import type { ReplayBuffer } from "../buffer.ts";
import type { Run } from "./run.ts";

export interface TaskOptions {
  /** The split of tasks that neither the campaign nor the file places. Default: train. */
  split?: Split;
  /** Scopes the task ids as SOURCE/ID, so that files with the same source share their tasks. */
  source?: string;
  /** The ids are those of the campaign's own tasks: keep them as they are, and refuse any other. */
  campaignTasks?: boolean;
}

export interface Placement {
  taskId: string;
  split: Split;
  /** The held-out task that it resembles, where only that keeps it out of train. */
  resembles?: string;
}

function digestOf(prompt: string): string {
  return createHash("sha256").update(prompt).digest("hex");
}

/** A task's prompt and its name without any scope. */
function twinKey(taskId: string, digest: string): string {
  return digest + taskId.slice(taskId.lastIndexOf("/") + 1);
}

export class KnownTasks {
  private readonly splits = new Map<string, Split>();
  /** Task ids by `twinKey`, and those of held-out tasks by their prompt's digest. */
  private readonly twins = new Map<string, string>();
  private readonly heldOut = new Map<string, string>();
  /** What this import decided, by scoped name; `fresh` where it made the task. */
  private readonly placed = new Map<string, Placement & { fresh: boolean }>();

  private constructor(private readonly options: TaskOptions) {}

  static async of(buffer: ReplayBuffer, options: TaskOptions): Promise<KnownTasks> {
    const tasks = new KnownTasks(options);
    const rows = await buffer.query<{ task_id: string; split: Split; digest: string | null }>(
      "SELECT DISTINCT task_id, split, sha256(nullif(prompt, '')) AS digest FROM trajectories ORDER BY ALL",
    );
    for (const { task_id, split, digest } of rows) tasks.learn(task_id, split, digest);
    const path = join(buffer.dir, "tasks.json");
    const text = existsSync(path) ? await readText(path) : "{}";
    const listed = at(path, 1, () => z.record(z.string(), z.enum(SPLITS)).parse(JSON.parse(text)));
    for (const [taskId, split] of Object.entries(listed)) tasks.learn(taskId, split, null);
    return tasks;
  }

  private learn(taskId: string, split: Split, digest: string | null): void {
    if (split !== "train" || !this.splits.has(taskId)) this.splits.set(taskId, split);
    if (digest && !this.twins.has(twinKey(taskId, digest))) this.twins.set(twinKey(taskId, digest), taskId);
    if (digest && split !== "train") this.heldOut.set(digest, taskId);
  }

  /** `fileScope` stands in where the run's task name means something only within its file. */
  place(run: Run, fileScope: string): Placement {
    const { source, campaignTasks } = this.options;
    const name = campaignTasks ? run.task : `${source ?? run.scope ?? fileScope}/${run.task}`;
    if (campaignTasks && !this.splits.has(name))
      throw new Error(`the campaign has no task ${JSON.stringify(name)}`);
    const placement = this.placed.get(name) ?? this.decide(run, name);
    if (placement.fresh && run.split && run.split !== "train" && placement.split === "train") {
      throw new Error(
        `task ${JSON.stringify(run.task)} is in ${run.split} here, but an earlier record put it in train`,
      );
    }
    this.placed.set(name, placement);
    return placement;
  }

  private decide(run: Run, name: string): Placement & { fresh: boolean } {
    const digest = run.prompt ? digestOf(run.prompt) : null;
    const unscoped = this.options.source === undefined;
    // The same name and the same prompt are the same task, whichever file they come from.
    const twin = unscoped && digest ? this.twins.get(twinKey(run.task, digest)) : undefined;
    const taskId = this.splits.has(name) ? name : (twin ?? name);
    const known = this.splits.get(taskId);
    if (known) return { taskId, split: known, fresh: this.placed.get(taskId)?.fresh ?? false };

    // A benchmark's task numbers are its own, but ids that the user wrote may well be the campaign's.
    const namesake = unscoped && (run.userNamed || /\D/.test(run.task));
    const wanted = run.split ?? this.options.split ?? "train";
    const suspects =
      wanted === "train" ? [this.heldOut.get(digest ?? ""), namesake ? run.task : undefined] : [];
    const resembles = suspects.find((id) => id !== undefined && (this.splits.get(id) ?? "train") !== "train");
    const split = resembles === undefined ? wanted : (this.splits.get(resembles) as Split);
    this.learn(taskId, split, digest);
    return { taskId, split, resembles, fresh: true };
  }
}
