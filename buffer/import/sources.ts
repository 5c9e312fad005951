/** Finds the runs in files and folders, and gives each an id that is the same whenever it is imported. */
import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { InputError, messageOf } from "../../core/errors.ts";
import { at, jsonRecords, NotRecordsError } from "../../core/json-records.ts";
import { hashOf } from "../../core/random.ts";
import { atif } from "./atif.ts";
import { readTrial, trialState } from "./harbor.ts";
import { messages } from "./messages.ts";
import { nemoGym } from "./nemo-gym.ts";
import type { Format, Run } from "./run.ts";
import { sweAgent } from "./swe-agent.ts";
import { tauBench } from "./tau-bench.ts";

/** To add a format, write its file and list it here. The first whose marks a record has reads it. */
const FORMATS: Format[] = [atif, nemoGym, tauBench, sweAgent, messages];
const EXTENSIONS = /\.(json|jsonl|ndjson|traj)(\.gz)?$/i;
const UNKNOWN = `not a trajectory: expected the fields ${FORMATS.map(({ name, marks }) => `${marks.join(" and ")} (${name})`).join(", or ")}`;

export interface Found {
  run: Run;
  /** Null when an earlier import holds this run under another id. */
  id: string | null;
  format: string;
  path: string;
  line: number;
  fileScope: string;
}

function idOf(...identity: unknown[]): string {
  return `import-${hashOf(...identity).slice(0, 24)}`;
}

export class Sources {
  /** Files and trials in the given folders that held nothing to import. */
  readonly skipped: string[] = [];
  private readonly visited = new Set<string>();

  constructor(private readonly isStored: (id: string) => boolean) {}

  /** What the user named must hold trajectories; within a folder, other files are passed over. */
  async *walk(path: string, named = true): AsyncGenerator<Found> {
    const status = await stat(path).catch((error: unknown) => {
      if (named || EXTENSIONS.test(path))
        throw new InputError(`${path}: cannot be read: ${messageOf(error)}`);
    });
    if (!status || !(named || status.isDirectory() || EXTENSIONS.test(path))) return;
    if (!status.isDirectory() && !status.isFile())
      throw new InputError(`${path}: is neither a file nor a folder`);
    const real = await realpath(path);
    if (this.visited.has(real)) return;
    this.visited.add(real);

    // Part of a Harbor trial stands for the trial, which has the task and the reward.
    const part = /(^|[\\/])(agent([\\/]trajectory\.json)?|result\.json)(\.gz)?$/.exec(real);
    const folder = part ? real.slice(0, part.index) : path;
    const trial = part || status.isDirectory() ? await trialState(folder) : null;
    if (trial === "running") this.skipped.push(folder);
    else if (trial) {
      const { run, identity } = await readTrial(folder);
      yield {
        run,
        id: idOf("harbor", identity),
        format: "harbor",
        path: folder,
        line: 1,
        fileScope: "harbor",
      };
    } else if (status.isFile()) yield* this.read(path, named);
    else {
      const names = (await readdir(path)).filter((name) => !name.startsWith(".") && name !== "node_modules");
      for (const name of names.sort()) yield* this.walk(join(path, name), false);
    }
  }

  private async *read(path: string, named: boolean): AsyncGenerator<Found> {
    const repeats = new Map<string, number>();
    let [fileScope, index] = ["", 0];
    let stranger: number | undefined;
    let whole: Awaited<ReturnType<Sources["fingerprint"]>> | undefined;
    try {
      for await (const { value, line } of jsonRecords(path)) {
        const format = FORMATS.find(({ marks }) => marks.every((mark) => mark in value));
        if (!format) stranger ??= line;
        if (stranger && (named || format || fileScope))
          throw new InputError(`${path}:${stranger}: ${UNKNOWN}`);
        if (!format) continue;
        const run = at(path, line, () => format.read(value, path));
        fileScope ||= `${format.name}@${hashOf(value).slice(0, 8)}`;
        index++;
        let id: string | null;
        if (run.anonymous) {
          whole ??= await this.fingerprint(path);
          // The file has grown since it was fingerprinted: the next import takes the rest.
          if (index > whole.records) return;
          id = index <= whole.stored ? null : idOf(whole.digest, index);
        } else {
          const digest = hashOf(value);
          repeats.set(digest, (repeats.get(digest) ?? 0) + 1);
          id = idOf(digest, repeats.get(digest));
        }
        yield { run, id, format: format.name, path, line, fileScope };
      }
    } catch (error) {
      if (named || fileScope || !(error instanceof NotRecordsError) || !/\.json(\.gz)?$/i.test(path))
        throw error;
    }
    if (!fileScope) this.skipped.push(path);
  }

  /**
   * Anonymous records are known by their place in their file, and the file by a running hash of its records.
   * If it begins with all of a file that was imported before, that file's last id turns up along the way.
   */
  private async fingerprint(path: string): Promise<{ digest: string; records: number; stored: number }> {
    let [digest, records, stored] = ["", 0, 0];
    for await (const { value } of jsonRecords(path)) {
      digest = hashOf(digest, value);
      if (this.isStored(idOf(digest, ++records))) stored = records;
    }
    return { digest, records, stored };
  }
}
