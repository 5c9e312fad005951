/** Values as text that stays text where it lands: in a terminal, JSON, a spreadsheet or a shell. */

const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Spells out what a terminal would act on: control characters, and those that reorder text. */
export function inert(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (character) => SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Text from a model or a server, safe for a terminal, with its lines and tabs kept. */
export const inertLines = (text: string): string => text.replace(/[^\n\t]+/g, inert);

/** JSON that holds every number: integers too large for a double in full, NaN and infinities as strings. */
export function jsonOf(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number" && !Number.isFinite(value)) return `"${value}"`;
  if (Array.isArray(value)) return `[${value.map(jsonOf).join(",")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value ?? null);
  const fields = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}:${jsonOf(item)}`);
  return `{${fields.join(",")}}`;
}

/** NULL is an empty cell. Text that a spreadsheet would take for a formula gets an apostrophe. */
export function csvCell(value: unknown): string {
  if (value === null) return "";
  if (typeof value !== "string") return typeof value === "object" ? csvCell(jsonOf(value)) : String(value);
  const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return /^$|[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** A word that a POSIX shell reads back as it is. */
export function shellWord(word: string): string {
  return /^[\w./=:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Where a number is unknown. */
export const NONE = "–";

export const percent = (share: number | null | undefined): string =>
  share == null ? NONE : `${(100 * share).toFixed(1)}%`;
