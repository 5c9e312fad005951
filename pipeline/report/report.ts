/** `coevo report` as one call. */
import { statSync } from "node:fs";
import { extname, resolve } from "node:path";
import { InputError, messageOf } from "../../core/errors.ts";
import { writeWhole } from "../../core/files.ts";
import { curveCsv, curveSvg } from "./curve-files.ts";
import { Site } from "./site.ts";
import { type Contents, renderReport } from "./static.ts";

export interface ReportOptions {
  /** The HTML file. Default: report.html. */
  out?: string;
  /** Where to write the test curves as an image, and as a table. */
  svg?: string;
  csv?: string;
  /** The most that the HTML file may take, from 1 to 200. Default: 10. */
  maxMb?: number;
}

export interface ReportResult extends Contents {
  /** What was written, the HTML file first. */
  files: string[];
  bytes: number;
}

/** The ending also keeps a slip from overwriting a config, or a file of the campaign. */
function checkTarget(flag: string, path: string | undefined, endings: string[]): void {
  if (path === undefined) return;
  if (
    !endings.includes(extname(path).toLowerCase()) ||
    statSync(resolve(path), { throwIfNoEntry: false })?.isDirectory()
  )
    throw new InputError(`${flag} ${path}: name a file that ends in ${endings[0]}.`);
}

/** `dirs` are campaign or comparison folders. They may be running, and are only read. */
export async function writeReport(
  dirs: string[],
  { out = "report.html", svg, csv, maxMb = 10 }: ReportOptions = {},
): Promise<ReportResult> {
  if (!(maxMb >= 1 && maxMb <= 200)) throw new InputError("--max-mb: give a number from 1 to 200.");
  checkTarget("--out", out, [".html", ".htm"]);
  checkTarget("--svg", svg, [".svg"]);
  checkTarget("--csv", csv, [".csv"]);
  const site = await Site.open(dirs);
  try {
    const extras: [string, string][] = [];
    if (svg) extras.push([svg, await curveSvg(site)]);
    if (csv) extras.push([csv, await curveCsv(site)]);
    const { text, contents } = await renderReport(site, maxMb * 1e6);
    const files = [[out, text], ...extras];
    for (const [path, data] of files) {
      await writeWhole(path, data).catch((error: unknown) => {
        throw new InputError(`${path}: cannot be written: ${messageOf(error)}`);
      });
    }
    return { files: files.map(([path]) => path), bytes: Buffer.byteLength(text), ...contents };
  } finally {
    await site.close();
  }
}
