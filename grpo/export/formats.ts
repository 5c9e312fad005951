/** The export formats. To add one, write its file and list it here. Each loads only when it is used. */
import type { Format } from "./format.ts";

export const FORMATS = {
  arrow: async () => (await import("./native.ts")).arrowFormat,
  parquet: async () => (await import("./native.ts")).parquet,
  jsonl: async () => (await import("./native.ts")).jsonl,
  verl: async () => (await import("./verl.ts")).verl,
  trl: async () => (await import("./trl.ts")).trl,
  tinker: async () => (await import("./tinker.ts")).tinker,
  messages: async () => (await import("./messages.ts")).messages,
  atif: async () => (await import("./atif.ts")).atif,
} satisfies Record<string, () => Promise<Format>>;

export type FormatName = keyof typeof FORMATS;
