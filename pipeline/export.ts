/** `coevo export`: the campaign's own settings are the defaults of the selection. */
import { withBuffer } from "../buffer/buffer.ts";
import { DEFAULT_ADVANTAGES } from "../grpo/advantages.ts";
import { type ExportManifest, type ExportOptions, exportGroups } from "../grpo/export/export.ts";
import type { Reach } from "../grpo/rows.ts";
import { identityOf } from "../models/model.ts";
import { readSavedConfig } from "./saved-config.ts";

/** Only the embedded model's constraints are masks that can be worked out again. */
async function masksOf(model: string): Promise<Reach["compile"]> {
  const [{ modelFiles }, { loadTokenizer }] = await Promise.all([
    import("../models/embedded/hub.ts"),
    import("../models/embedded/files.ts"),
  ]);
  const tokenizer = await loadTokenizer(await modelFiles(model, () => {}), model);
  return (constraint) => tokenizer.compile(constraint);
}

export async function exportBatch(
  dir: string,
  options: Pick<ExportOptions, "format" | "out"> & Partial<ExportOptions>,
): Promise<ExportManifest> {
  const config = await readSavedConfig(dir);
  const { window, groupBy, scale, maxAge } = config?.train ?? DEFAULT_ADVANTAGES;
  const given = Object.fromEntries(
    Object.entries(options).filter(([, value]) => value !== undefined),
  ) as typeof options;
  const masks = async (tokenizer: string) =>
    config?.policy.provider === "embedded" && identityOf(config.policy.model) === tokenizer
      ? masksOf(config.policy.model)
      : undefined;
  return withBuffer(dir, (buffer) =>
    exportGroups(buffer, { window, groupBy, scale, maxAge, ...given }, masks),
  );
}
