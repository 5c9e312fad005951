/** Exports the buffer's groups for another trainer. The result appears whole, or not at all. */
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import { InputError } from "../../core/errors.ts";
import { groupsOf } from "../groups.ts";
import type { Reach } from "../rows.ts";
import { FORMATS, type FormatName } from "./formats.ts";
import { choose, type Selection, UNREACHABLE } from "./select.ts";
import { type Written, writeShards } from "./write.ts";

export interface ExportOptions extends Selection {
  format: FormatName;
  /** A file if it has the format's extension, and otherwise a folder. */
  out: string;
  shardTokens?: number;
}

export interface ExportManifest extends Written {
  coevoExport: 1;
  format: FormatName;
  tokenizer: string | null;
  /** The temperature of all rows, for a format whose rows do not say their own. */
  temperature: number | null;
  settings: Selection & { shardTokens?: number };
  /** Episodes in the chosen cycles and versions that are not exported, by reason. */
  leftOut: Record<string, number>;
}

const MANIFEST = "manifest.json";

/** Only an empty folder, or one that holds an export and nothing else, may be replaced. */
async function checkReplaceable(folder: string): Promise<void> {
  if (!existsSync(folder)) return;
  const names = (await stat(folder)).isDirectory() ? await readdir(folder) : [basename(folder)];
  const manifest = names.includes(MANIFEST) ? await readFile(join(folder, MANIFEST), "utf8") : "";
  const isOurs = (name: string): boolean =>
    manifest.includes('"coevoExport"') && (name === MANIFEST || /^part-\d+/.test(name));
  if (!names.every(isOurs))
    throw new InputError(`${folder} exists and is not an export. Give another --out.`);
}

export async function exportGroups(
  buffer: ReplayBuffer,
  { format: name, out: given, ...settings }: ExportOptions,
  masks: (tokenizer: string) => Promise<Reach["compile"]>,
): Promise<ExportManifest> {
  const format = await FORMATS[name]();
  const out = resolve(given);
  const isFile = format.extension !== null && out.toLowerCase().endsWith(format.extension);
  if (isFile && settings.shardTokens)
    throw new InputError(`${given} is one file. Give --out a folder to get shards.`);
  if (!isFile) await checkReplaceable(out);
  const { sql, tokenizer, reach, episodes, leftOut } = await choose(buffer, format, settings, masks);
  if (episodes === 0) {
    const reasons = Object.entries(leftOut).map(([reason, count]) => `\n  ${count}: ${reason}`);
    if (leftOut[UNREACHABLE] && format.holds !== "masked")
      reasons.push("\nThe formats arrow, parquet and jsonl can hold those.");
    throw new InputError(
      `There is nothing to export. ${reasons.length > 0 ? `Episodes left out:${reasons.join("")}` : "No episode matches."}`,
    );
  }

  await mkdir(dirname(out), { recursive: true });
  const scratch = await mkdtemp(join(dirname(out), ".coevo-export-"));
  const staged = join(scratch, "new");
  try {
    await mkdir(staged);
    const pathOf = (shard: number): string =>
      join(
        staged,
        isFile ? basename(out) : `part-${String(shard).padStart(5, "0")}${format.extension ?? ""}`,
      );
    const groups = groupsOf(buffer, sql, { text: format.holds === "text" });
    const written = await writeShards(groups, format, reach, pathOf, settings.shardTokens);
    const manifest: ExportManifest = {
      coevoExport: 1,
      format: name,
      tokenizer,
      temperature: reach.temperature ?? null,
      settings,
      leftOut,
      ...written,
    };
    await writeFile(join(staged, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`);
    if (isFile) {
      await rename(pathOf(0), out);
      await rename(join(staged, MANIFEST), `${out}.${MANIFEST}`);
    } else {
      if (existsSync(out)) await rename(out, join(scratch, "old"));
      await rename(staged, out);
    }
    return manifest;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
