/**
 * The buffer's folder. manifest.json lists the live segments, so replacing it is the commit: a file that it
 * does not list does not exist for any reader. Both locks are the kernel's, and die with their process.
 */
import { closeSync, constants, existsSync, openSync, readFileSync } from "node:fs";
import { mkdir, open, readdir, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { crc32 } from "node:zlib";
import { tryLock } from "fs-native-extensions";
import { InputError, messageOf } from "../core/errors.ts";
import { TABLES, type Table } from "./schema.ts";
import { viewsScript } from "./views.ts";

const FORMAT = 1;

/** How long a replaced segment stays for readers that take no lock, such as Python through views.sql. */
export const GRACE_MS = 10 * 60_000;

export interface Segment {
  /** Its name in segments/. */
  file: string;
  crc: number;
  rows: number;
  /** Roughly the bytes that its rows take in memory. */
  weight: number;
  /** Its lowest and highest cycle. */
  cycles: [number, number];
}

export interface Manifest {
  format: number;
  /** Counts the commits, and those among them that removed trajectories. */
  revision: number;
  prunes: number;
  tables: Record<Table, Segment[]>;
  views: Record<string, string>;
}

export async function syncToDisk(path: string, flags: "r" | "r+"): Promise<void> {
  // Windows cannot flush a folder, and does not need to.
  if (flags === "r" && process.platform === "win32") return;
  const handle = await open(path, flags);
  await handle.sync().finally(() => handle.close());
}

export class Folder {
  readonly path: string;
  readonly segments: string;
  private readonly manifestPath: string;

  private constructor(dir: string) {
    this.path = resolve(dir, "buffer");
    this.segments = join(this.path, "segments");
    this.manifestPath = join(this.path, "manifest.json");
  }

  static async open(dir: string, create: boolean): Promise<Folder> {
    const folder = new Folder(dir);
    if (!existsSync(folder.manifestPath)) {
      if (!create && !existsSync(folder.segments)) {
        throw new InputError(
          `${dir} holds no buffer. Name a campaign folder with --dir, or run or import into it.`,
        );
      }
      await folder.create();
    }
    folder.manifest();
    return folder;
  }

  private async create(): Promise<void> {
    await mkdir(this.segments, { recursive: true });
    await this.writing(async () => {
      if (existsSync(this.manifestPath)) return;
      if ((await readdir(this.segments)).length > 0) {
        throw new Error(
          `${this.manifestPath} is missing, though the buffer has segments. Restore it from a copy.`,
        );
      }
      await writeFile(join(this.path, "read.lock"), "");
      const tables = Object.fromEntries(
        TABLES.map((table) => [table, [] as Segment[]]),
      ) as Manifest["tables"];
      await this.commit({ format: FORMAT, revision: 0, prunes: 0, tables, views: {} });
      for (const parent of [dirname(this.path), dirname(dirname(this.path))]) await syncToDisk(parent, "r");
    });
  }

  manifest(): Manifest {
    const text = readFileSync(this.manifestPath, "utf8");
    const damaged = (cause: string): Error =>
      new Error(
        `${this.manifestPath} is damaged (${cause}). Restore it from a copy; the segments are untouched.`,
      );
    let stored: Manifest & { crc: number };
    try {
      stored = { ...JSON.parse(text) };
    } catch (error) {
      throw damaged(messageOf(error));
    }
    const { crc, ...manifest } = stored;
    if (manifest.format > FORMAT) {
      throw new InputError(
        `${this.path} has format ${manifest.format}, and this coevo reads up to ${FORMAT}. Upgrade coevo to open it.`,
      );
    }
    if (crc !== crc32(JSON.stringify(manifest))) throw damaged("its checksum differs");
    for (const table of TABLES) manifest.tables[table] ??= [];
    return manifest;
  }

  /** Call it inside `writing`, with a manifest that was read there. */
  async commit(manifest: Manifest): Promise<void> {
    const next = { ...manifest, revision: manifest.revision + 1 };
    const files = [
      [this.manifestPath, JSON.stringify({ ...next, crc: crc32(JSON.stringify(next)) })],
      [join(this.path, "views.sql"), viewsScript(next)],
    ];
    await Promise.all([
      syncToDisk(this.segments, "r"),
      ...files.map(([path, text]) => writeFile(`${path}.tmp`, text, { flush: true })),
    ]);
    for (const [path] of files) await rename(`${path}.tmp`, path);
    await syncToDisk(this.path, "r");
  }

  /** Starts the grace period of segments that the next commit drops. */
  async retire(segments: Segment[]): Promise<void> {
    const now = new Date();
    await Promise.allSettled(segments.map(({ file }) => utimes(join(this.segments, file), now, now)));
  }

  /** Runs `action` as the only committer among all processes. */
  async writing<T>(action: () => Promise<T>): Promise<T> {
    const release = await this.lock("write.lock", false);
    return action().finally(release);
  }

  /** Until the returned function is called, no file is deleted: neither a replaced nor an uncommitted one. */
  lease(): Promise<() => void> {
    return this.lock("read.lock", true);
  }

  async leased<T>(action: () => Promise<T>): Promise<T> {
    const release = await this.lease();
    return action().finally(release);
  }

  private async lock(name: string, shared: boolean): Promise<() => void> {
    const fd = openSync(
      join(this.path, name),
      constants.O_CREAT | (shared ? constants.O_RDONLY : constants.O_RDWR),
    );
    // Waiting inside the kernel would take one of the four threads that the lock's holder may need.
    while (!tryLock(fd, { shared })) await sleep(2);
    return () => closeSync(fd);
  }

  /** Deletes files that have been unlisted for `graceMs`. Does nothing, and says so, while anyone has a lease. */
  async sweep(graceMs: number): Promise<boolean> {
    const fd = openSync(join(this.path, "read.lock"), "a");
    let unlisted: string[];
    try {
      if (!tryLock(fd)) return false;
      const live = new Set(
        Object.values(this.manifest().tables).flatMap((table) => table.map(({ file }) => file)),
      );
      unlisted = (await readdir(this.segments)).filter(
        (file) => file.endsWith(".parquet") && !live.has(file),
      );
    } finally {
      closeSync(fd);
    }
    for (const path of unlisted.map((file) => join(this.segments, file))) {
      const status = await stat(path).catch(() => null);
      if (status && (graceMs === 0 || Date.now() - status.mtimeMs > graceMs)) await rm(path, { force: true });
    }
    return true;
  }
}
