/**
 * Finds a model's files in a folder or in the Hugging Face cache, and downloads them into that cache.
 * The hub library's own download needs a POST route and ranged ETags, which read-only mirrors lack.
 */
import { createHash } from "node:crypto";
import { createWriteStream, existsSync } from "node:fs";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, join } from "node:path";
import { pipeline } from "node:stream/promises";
import {
  getHFHubCachePath,
  getRepoFolderName,
  type ListFileEntry,
  listFiles,
  modelInfo,
} from "@huggingface/hub";
import { InputError, messageOf } from "../../core/errors.ts";

export type OnDownload = (file: string, bytes: number, total: number) => void;

export interface ModelFiles {
  /** The path of a file of the model, or null if the model has none of that name. */
  find(file: string): Promise<string | null>;
}

interface Remote {
  commit: string;
  entries: Map<string, ListFileEntry>;
  token: string | undefined;
}

const hubUrl = (): string => (process.env.HF_ENDPOINT ?? "https://huggingface.co").replace(/\/$/, "");

async function textIfPresent(path: string): Promise<string | undefined> {
  return existsSync(path) ? (await readFile(path, "utf8")).trim() : undefined;
}

async function listRemote(name: string, revision: string): Promise<Remote> {
  const tokenPath =
    process.env.HF_TOKEN_PATH ?? join(process.env.HF_HOME ?? dirname(getHFHubCachePath()), "token");
  const token = process.env.HF_TOKEN || (await textIfPresent(tokenPath));
  const access = { hubUrl: hubUrl(), accessToken: token, revision };
  try {
    const { sha } = await modelInfo({ name, additionalFields: ["sha"], ...access });
    const entries = new Map<string, ListFileEntry>();
    for await (const entry of listFiles({ repo: name, ...access })) entries.set(entry.path, entry);
    return { commit: sha, entries, token };
  } catch (error) {
    throw new InputError(
      `Cannot get the model "${name}" from ${hubUrl()}: ${messageOf(error)}. ` +
        "Check the name, set HF_TOKEN for a gated model, or give the path of a model folder.",
    );
  }
}

async function download(
  url: string,
  entry: ListFileEntry,
  path: string,
  remote: Remote,
  on: OnDownload,
): Promise<void> {
  const response = await fetch(url, {
    headers: remote.token ? { authorization: `Bearer ${remote.token}` } : {},
  });
  if (!response.ok || !response.body) throw new Error(`Cannot download ${url}: HTTP ${response.status}`);
  // The hub lists the SHA-256 of a large file, and the git blob id of any other.
  const hash = entry.lfs ? createHash("sha256") : createHash("sha1").update(`blob ${entry.size}\0`);
  const partial = `${path}.${process.pid}.incomplete`;
  let bytes = 0;
  async function* counted(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
    for await (const chunk of chunks) {
      hash.update(chunk);
      bytes += chunk.length;
      on(entry.path, bytes, entry.size);
      yield chunk;
    }
  }
  try {
    await pipeline(response.body as AsyncIterable<Uint8Array>, counted, createWriteStream(partial));
    if (hash.digest("hex") !== (entry.lfs?.oid ?? entry.oid)) throw new Error("its checksum is wrong");
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true });
    throw new Error(`Cannot download ${url}: ${messageOf(error)}. Run the command again.`);
  }
}

/** `model` is an absolute folder or a hub name. A cached model stays at its revision, and needs no network. */
export async function modelFiles(model: string, onDownload: OnDownload): Promise<ModelFiles> {
  if (isAbsolute(model)) {
    return { find: async (file) => (existsSync(join(model, file)) ? join(model, file) : null) };
  }
  const repo = join(getHFHubCachePath(), getRepoFolderName({ name: model, type: "model" }));
  const offline = /^(1|on|yes|true)$/i.test(process.env.HF_HUB_OFFLINE ?? "");
  const cached = await textIfPresent(join(repo, "refs", "main"));
  if (!cached && offline)
    throw new InputError(`The model "${model}" is not in ${repo}, and HF_HUB_OFFLINE is set.`);
  let remote = cached ? undefined : await listRemote(model, "main");
  const commit = cached ?? (remote as Remote).commit;

  return {
    async find(file) {
      const path = join(repo, "snapshots", commit, file);
      const absent = join(repo, ".no_exist", commit, file);
      if (existsSync(path)) return path;
      if (offline || existsSync(absent)) return null;
      remote ??= await listRemote(model, commit);
      const entry = remote.entries.get(file);
      for (const folder of [dirname(path), dirname(absent), join(repo, "refs")]) {
        await mkdir(folder, { recursive: true });
      }
      if (entry)
        await download(`${hubUrl()}/${model}/resolve/${commit}/${file}`, entry, path, remote, onDownload);
      else await writeFile(absent, "");
      await writeFile(join(repo, "refs", "main"), commit);
      return entry ? path : null;
    },
  };
}
