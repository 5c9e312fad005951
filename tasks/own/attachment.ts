/** A file that comes with a task. The agent gets a copy, and never the way to the folder that holds the answers. */
import { basename, resolve, sep } from "node:path";
import { z } from "zod";
import { fileHash, readText } from "../../core/files.ts";
import { type Tool, tool } from "../tools.ts";
import type { Entry } from "./entry.ts";

const PAGE_CHARACTERS = 20_000;
const TEXT = /\.(txt|md|csv|tsv|json|jsonl|jsonld|xml|html?|ya?ml|toml|log|sql|tex|pdb|py|js|ts|sh)$/i;

export interface Attachment {
  path: string;
  name: string;
  hash: string;
}

/** Gives the cause instead where the task cannot run. `hasTools` says that the user's tools may open any kind of file. */
export async function findAttachment(
  { folder, name }: NonNullable<Entry["attachment"]>,
  hasTools: boolean,
): Promise<Attachment | string> {
  const path = resolve(folder, name);
  if (!path.startsWith(resolve(folder) + sep))
    return `its attachment ${name} lies outside the tasks file's folder`;
  const hash = await fileHash(path).catch(() => null);
  if (!hash) return `its attachment ${name} is missing or unreadable`;
  if (!hasTools && !TEXT.test(name))
    return `its attachment ${name} is not text, and there is no tool to open it`;
  return { path, name: basename(name), hash };
}

export function attachmentTools({ path, name }: Attachment): Tool[] {
  const schema = z.object({ page: z.int().positive().default(1) });
  const read = tool("read_attachment", `read ${name}, a page at a time`, schema, async ({ page }) => {
    const text = await readText(path);
    const pages = Math.ceil(text.length / PAGE_CHARACTERS);
    const part = text.slice((page - 1) * PAGE_CHARACTERS, page * PAGE_CHARACTERS);
    return pages > 1 || page > 1 ? `${part}\n[page ${page} of ${pages}]` : part;
  });
  return TEXT.test(name) ? [read] : [];
}
