/** The folders that a report or a viewer covers, and what has been read from them. */
import { existsSync, statSync } from "node:fs";

import { dirname, join, relative, resolve, sep } from "node:path";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { InputError } from "../../core/errors.ts";
import { finishPath, planPath, readPlan, resamplingPath, runsOf } from "../compare/layout.ts";
import { isRunning } from "../folder.ts";

export interface Folder {
  /** What pages and their addresses call it. It never shows where the folder lies on the machine. */
  name: string;
  dir: string;
}

export interface CampaignFolder extends Folder {
  /** The comparison that it is part of. */
  comparison?: Folder;
}

const MAX_CAMPAIGNS = 200;
const MAX_CACHED = 1000;

const manifestOf = (dir: string): string => join(dir, "buffer", "manifest.json");
const nameBelow = (root: string, dir: string): string => relative(root, dir).replaceAll(sep, "/");

/** Changes when the file is made or replaced. */
export function stampOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return `${stats?.ino} ${stats?.mtimeMs} ${stats?.size}`;
}

/** Changes with a comparison's own files. */
export const planStampOf = ({ dir }: Folder): string => stampOf(planPath(dir)) + stampOf(resamplingPath(dir));

async function campaignsIn(comparison: Folder, prefix: string): Promise<CampaignFolder[]> {
  const arms = (await readPlan(comparison.dir))?.arms ?? [];
  const runs = (await Promise.all(arms.map((arm) => runsOf(comparison.dir, arm)))).flat();
  return runs
    .filter(({ dir }) => existsSync(manifestOf(dir)))
    .map(({ dir }) => ({ name: prefix + nameBelow(comparison.dir, dir), dir, comparison }));
}

/** Each folder's path below the one that they all share. */
function named(dirs: string[]): Folder[] {
  let root = dirname(dirs[0]);
  while (root !== dirname(root) && !dirs.every((dir) => dir.startsWith(root + sep))) root = dirname(root);
  return dirs.map((dir) => ({ dir, name: nameBelow(root, dir) }));
}

export class Site {
  comparisons: Folder[] = [];
  campaigns: CampaignFolder[] = [];
  readonly #buffers = new Map<string, Promise<ReplayBuffer>>();
  readonly #cache = new Map<string, { stamp: unknown; value: Promise<unknown> }>();

  private constructor(readonly folders: Folder[]) {}

  static async open(dirs: string[]): Promise<Site> {
    if (dirs.length === 0) throw new InputError("Give at least one campaign folder.");
    const site = new Site(named([...new Set(dirs.map((dir) => resolve(dir)))]));
    await site.refresh();
    return site;
  }

  /** Finds the campaigns again, since a comparison that is running starts new ones. */
  async refresh(): Promise<void> {
    const comparisons = this.folders.filter(({ dir }) => existsSync(planPath(dir)));
    const campaigns: CampaignFolder[] = [];
    for (const folder of this.folders) {
      if (comparisons.includes(folder)) {
        campaigns.push(...(await campaignsIn(folder, this.folders.length > 1 ? `${folder.name}/` : "")));
      } else if (existsSync(manifestOf(folder.dir))) campaigns.push(folder);
      else {
        throw new InputError(
          `${folder.dir} holds no campaign, imports or comparison. Name a folder that coevo run, import or compare wrote.`,
        );
      }
    }
    if (campaigns.length > MAX_CAMPAIGNS)
      throw new InputError(
        `These folders hold ${campaigns.length} campaigns. Give at most ${MAX_CAMPAIGNS}.`,
      );
    Object.assign(this, { comparisons, campaigns });
  }

  /** Changes whenever one of the campaigns stores something, starts or stops. */
  revision(campaigns: Folder[] = this.campaigns): string {
    const stamps = campaigns.map(({ dir }) => [
      stampOf(manifestOf(dir)),
      stampOf(finishPath(dir)),
      isRunning(dir),
    ]);
    return String([stamps, this.comparisons.map(planStampOf)]);
  }

  /** How many cycles have finished. Curves change only with this, and cost far more to read. */
  cycles(campaign: Folder): Promise<number> {
    return this.cached(`cycles ${campaign.dir}`, this.revision([campaign]), async () => {
      const buffer = await this.buffer(campaign);
      return (await buffer.query<{ count: number }>("SELECT count(*) AS count FROM cycles"))[0].count;
    });
  }

  buffer({ dir }: Folder): Promise<ReplayBuffer> {
    const buffer = this.#buffers.get(dir) ?? ReplayBuffer.open(dir);
    this.#buffers.set(dir, buffer);
    buffer.catch(() => this.#buffers.delete(dir));
    return buffer;
  }

  /** The result of `make`, which runs again only when `stamp` has changed. */
  cached<T>(key: string, stamp: unknown, make: () => Promise<T>): Promise<T> {
    const known = this.#cache.get(key);
    const entry = known && known.stamp === stamp ? known : { stamp, value: make() };
    this.#cache.delete(key);
    this.#cache.set(key, entry);
    if (this.#cache.size > MAX_CACHED) this.#cache.delete([...this.#cache.keys()][0]);
    entry.value.catch(() => this.#cache.delete(key));
    return entry.value as Promise<T>;
  }

  /** Frees the buffers. */
  async close(): Promise<void> {
    const buffers = [...this.#buffers.values()];
    this.#buffers.clear();
    await Promise.allSettled(buffers.map(async (buffer) => (await buffer).close()));
  }
}
