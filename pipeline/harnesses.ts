/**
 * A campaign's harnesses: their files, their history, and a person's choice among them. A harness is named by
 * its version, a candidate's id, a cycle's number, `seed` or `current`.
 */
import { existsSync } from "node:fs";
import { readdir, rmdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { ReplayBuffer } from "../buffer/buffer.ts";
import { InputError } from "../core/errors.ts";
import { writeFolder } from "../core/files.ts";
import type { CandidateRecord } from "../core/types.ts";
import { readCandidates } from "../harness/aegis/history.ts";
import { diffOf } from "../harness/diff.ts";
import { type HarnessSet, readHarnessSet } from "../harness/variants.ts";
import { withCampaign } from "./folder.ts";
import { giveOrder, openOrder } from "./orders.ts";
import { waitingCandidate } from "./pause.ts";

/** Every harness stays in the campaign folder, by version, for good. */
export async function saveHarness(dir: string, harness: HarnessSet): Promise<void> {
  for (const { version, files } of [...harness.variants, harness])
    await writeFolder(join(dir, "harnesses", version), files);
}

export async function loadHarness(dir: string, version: string): Promise<HarnessSet> {
  const folder = join(dir, "harnesses", version);
  const harness = await readHarnessSet(folder);
  if (harness.version !== version) throw new Error(`${folder} was edited: it no longer matches its version.`);
  return harness;
}

/** The versions that were served, in order, from the seed to the current one. */
function lineage(dir: string): Promise<string[]> {
  return withCampaign(dir, async (buffer, { fixed }) => {
    const cycles = await buffer.records("cycles");
    const order = await openOrder(dir, cycles.length);
    return [
      String(fixed.harness),
      ...cycles.map(({ harnessVersion }) => harnessVersion),
      ...(order ? [order.version] : []),
    ];
  });
}

async function candidate(buffer: ReplayBuffer, id: string): Promise<CandidateRecord> {
  const [record] = await readCandidates(buffer, "id = $id", { id });
  if (!record) throw new InputError(`There is no candidate ${id}. coevo harness log lists them.`);
  return record;
}

async function versionOf(dir: string, name: string): Promise<string | null | undefined> {
  if (name === "seed" || name === "current") return (await lineage(dir)).at(name === "seed" ? 0 : -1);
  return withCampaign(dir, async (buffer) => {
    if (/^\d+$/.test(name)) return (await buffer.records("cycles"))[Number(name)]?.harnessVersion;
    if (!name.startsWith("c-")) return name;
    const { serves, reason } = await candidate(buffer, name);
    if (!serves)
      throw new InputError(`${name} was never built: ${reason}\ncoevo harness diff shows what it changed.`);
    return serves;
  });
}

export async function findHarness(dir: string, name = "current"): Promise<HarnessSet> {
  const version = await versionOf(dir, name);
  if (!version || !/^[hr]-\w+$/.test(version) || !existsSync(join(dir, "harnesses", version))) {
    throw new InputError(
      `${dir} has no harness "${name}". Give a version, a candidate, a cycle, seed or current.`,
    );
  }
  return loadHarness(dir, version);
}

/** Every proposed edit, the oldest first. */
export function harnessLog(dir: string): Promise<CandidateRecord[]> {
  return withCampaign(dir, (buffer) => readCandidates(buffer, "true"));
}

/** A candidate alone is compared with its parent; otherwise the default is from the seed to the current harness. */
export async function diffHarness(dir: string, from = "seed", to?: string): Promise<string> {
  if (to === undefined && from.startsWith("c-")) {
    const { diff, serves, parentVersion, harnessVersion } = await withCampaign(dir, (buffer) =>
      candidate(buffer, from),
    );
    return serves && harnessVersion ? diffHarness(dir, parentVersion, harnessVersion) : (diff ?? "");
  }
  return diffOf((await findHarness(dir, from)).files, (await findHarness(dir, to)).files);
}

/** Writes a harness, with its router if it has one, to a new or empty folder. Gives its version. */
export async function exportHarness(dir: string, out: string, name?: string): Promise<string> {
  const { files, version } = await findHarness(dir, name);
  if (existsSync(out)) {
    const entries = await readdir(out).catch(() => ["a file"]);
    if (entries.length > 0)
      throw new InputError(`${out} exists and is not an empty folder. Give another --out.`);
    await rmdir(out);
  }
  await writeFolder(resolve(out), files);
  return version;
}

/** The next cycle starts from an earlier harness: by default the one from before the current was first served. */
export async function rollBackHarness(dir: string, name?: string): Promise<string> {
  const served = await lineage(dir);
  const before = served[served.indexOf(served[served.length - 1]) - 1];
  if (name === undefined && !before)
    throw new InputError("The seed harness is being served: there is none before it.");
  const { version } = await findHarness(dir, name ?? before);
  if (!served.includes(version))
    throw new InputError(`${version} was never served, so it is not one to go back to.`);
  await withCampaign(dir, async (buffer) => {
    // It was an edit of the harness that is being left.
    const waiting = await waitingCandidate(buffer);
    if (waiting) await buffer.record("candidates", [{ ...waiting, approval: "refused" }]);
  });
  await giveOrder(dir, { version, note: `rolled back to ${version}` });
  return version;
}

/** Decides on the edit that waits for approval. If it is approved, the next cycle starts from it. */
export function approveHarness(dir: string, id: string, { refuse = false } = {}): Promise<CandidateRecord> {
  return withCampaign(dir, async (buffer) => {
    const record = await candidate(buffer, id);
    if (record.approval !== "waiting") throw new InputError(`${id} is not waiting for approval.`);
    if (!refuse) await giveOrder(dir, { version: record.serves as string, note: `approved ${record.edit}` });
    const decided: CandidateRecord = {
      ...record,
      shipped: !refuse,
      approval: refuse ? "refused" : "approved",
    };
    await buffer.record("candidates", [decided]);
    return decided;
  });
}
