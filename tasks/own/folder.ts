import { copyFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { scratchFolder } from "../../core/watchdog.ts";
import type { Attachment } from "./attachment.ts";

/** An episode's own folder. It is made when it is first asked for: most episodes need none. */
export function openFolder(attachment?: Attachment): { path(): string; remove(): Promise<void> } {
  let folder: string | undefined;
  return {
    path() {
      if (folder) return folder;
      folder = scratchFolder("episode");
      if (attachment) copyFileSync(attachment.path, join(folder, attachment.name));
      return folder;
    },
    async remove() {
      // What a tool left there that we may not delete is no reason to lose the episode.
      if (folder) await rm(folder, { recursive: true, force: true, maxRetries: 2 }).catch(() => {});
    },
  };
}
