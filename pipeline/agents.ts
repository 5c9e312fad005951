/** An agent is a harness and a model. Both are kept in the campaign folder by version, for good. */
import { join } from "node:path";
import { writeFolder } from "../core/files.ts";
import type { CycleRecord } from "../core/types.ts";
import { type HarnessSet, readHarnessSet } from "../harness/variants.ts";
import type { Model } from "../models/model.ts";
import type { Campaign } from "./campaign.ts";

export interface Agent {
  harness: HarnessSet;
  model: Model;
}

export type Versions = Pick<CycleRecord, "harnessVersion" | "modelVersion" | "bestModelVersion">;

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

export async function agentOf(
  { dir, policy }: Campaign,
  versions: Omit<Versions, "bestModelVersion">,
): Promise<Agent> {
  return {
    harness: await loadHarness(dir, versions.harnessVersion),
    model: await policy.serve(versions.modelVersion),
  };
}
