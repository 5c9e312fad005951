import type { Group } from "../grpo/groups.ts";
import type { UpdateReport } from "../grpo/update.ts";
import type { Model } from "../models/model.ts";

/** The version of a model before any update. */
export const BASE = "base";

/** The model being improved, in all its versions. */
export interface Policy {
  tokenizer: string | null;
  serve(version: string): Promise<Model>;
  /** Makes a new version, and leaves `parent` as it was. */
  update(parent: string, groups: Group[], cycle: number): Promise<{ version: string; report: UpdateReport }>;
}
