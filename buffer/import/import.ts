/** Brings other tools' trajectories into the buffer: all of them, or none if one is bad. */
import { InputError } from "../../core/errors.ts";
import { at } from "../../core/json-records.ts";
import type { Split, Trajectory } from "../../core/types.ts";
import type { ReplayBuffer } from "../buffer.ts";
import { carriesLoss } from "../codec.ts";
import { Sources } from "./sources.ts";
import { KnownTasks, type TaskOptions } from "./tasks.ts";

export interface ImportOptions extends TaskOptions {
  /** In place of the versions that the files give. */
  harnessVersion?: string;
  modelVersion?: string;
  /** The vocabulary of the token ids, for records that do not name it. Without one they carry no loss. */
  tokenizer?: string;
}

export interface ImportResult {
  added: number;
  alreadyStored: number;
  cycle: number;
  /** The counts below cover every record that was read. */
  formats: Record<string, number>;
  splits: Partial<Record<Split, number>>;
  withoutReward: number;
  /** These have token ids and log-probs, but no tokenizer. */
  withoutTokenizer: number;
  /** New tasks that stay out of train, each with the held-out task whose id or prompt it has. */
  heldOut: Record<string, string>;
  /** Files that held no trajectories, and Harbor trials that have not finished. */
  skipped: string[];
}

export async function importTrajectories(
  buffer: ReplayBuffer,
  paths: string[],
  options: ImportOptions = {},
): Promise<ImportResult> {
  const [stored, seen] = [await buffer.ids(), new Set<string>()];
  const sources = new Sources((id) => stored.has(id) || seen.has(id));
  const tasks = await KnownTasks.of(buffer, options);
  const [{ cycle }] = await buffer.query<{ cycle: number }>(
    "SELECT coalesce(max(cycle), 0) AS cycle FROM trajectories",
  );
  const result: ImportResult = {
    added: 0,
    alreadyStored: 0,
    cycle,
    formats: {},
    splits: {},
    withoutReward: 0,
    withoutTokenizer: 0,
    heldOut: {},
    skipped: sources.skipped,
  };
  const samples = new Map<string, number>();
  let read = 0;

  async function* trajectories(): AsyncGenerator<Trajectory> {
    for (const given of paths) {
      for await (const { run, id, format, path, line, fileScope } of sources.walk(given)) {
        const { taskId, split, resembles } = at(path, line, () => tasks.place(run, fileScope));
        const sample = run.sample ?? samples.get(taskId) ?? 0;
        const reward = run.reward ?? null;
        const hasIds = run.turns.some(({ completionIds }) => completionIds);
        const tokenizer = hasIds ? (run.tokenizer ?? options.tokenizer ?? null) : null;
        samples.set(taskId, sample + 1);
        read++;
        result.formats[format] = (result.formats[format] ?? 0) + 1;
        result.splits[split] = (result.splits[split] ?? 0) + 1;
        if (reward === null) result.withoutReward++;
        if (tokenizer === null && run.turns.some(carriesLoss)) result.withoutTokenizer++;
        if (resembles !== undefined) result.heldOut[taskId] = resembles;
        if (id === null) continue;
        seen.add(id);
        yield {
          id,
          taskId,
          prompt: run.prompt,
          split,
          cycle,
          sample,
          origin: "import",
          harnessVersion: options.harnessVersion ?? run.harness ?? format,
          modelVersion: options.modelVersion ?? (run.model || "unknown"),
          tokenizer,
          status: run.status ?? "completed",
          reward,
          success: run.success ?? (reward === null ? null : reward >= 1 - 1e-6),
          feedback: run.feedback ?? null,
          expected: null,
          turns: run.turns,
          effects: [],
          closing: run.closing,
        };
      }
    }
  }

  const added = await buffer.appendAll(trajectories());
  if (read === 0) throw new InputError(`${paths.join(", ")}: no trajectories found`);
  return { ...result, added, alreadyStored: read - added };
}
