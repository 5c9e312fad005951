/** One row of a tasks file, whatever its format. */
import { InputError } from "../../core/errors.ts";

export interface Row {
  /** The file, and the line or row. */
  place: string;
  /** By lower-case column name. Numbers are text, as typed. */
  cells: Map<string, unknown>;
  /** As the user's code gets it: with the file's own names, and in JSON and Parquet its types. */
  data: Record<string, unknown>;
}

export const columnName = (cell: string): string => cell.trim().toLowerCase();

export function rowOf(place: string, entries: [string, unknown][], data?: Row["data"]): Row {
  const named = entries.filter(([name]) => columnName(name) !== "");
  const cells = new Map<string, unknown>();
  for (const [name, value] of named) {
    if (cells.has(columnName(name)))
      throw new InputError(`${place}: the column "${columnName(name)}" stands twice.`);
    cells.set(columnName(name), value);
  }
  return { place, cells, data: data ?? Object.fromEntries(named) };
}

/** A JSON string, or else a number: quoting the numbers keeps 1.50 and long ids as they were typed. */
const JSON_TOKEN = /"(?:[^"\\]+|\\.)*"|(-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)/g;

/** `text` is a JSON object, and `data` its value. */
export function jsonRow(place: string, text: string, data: Row["data"]): Row {
  const typed = JSON.parse(text.replace(JSON_TOKEN, (token, number) => (number ? `"${number}"` : token)));
  return rowOf(place, Object.entries(typed), data);
}

function inside(value: unknown, keys: string[]): unknown {
  return keys.reduce(
    (part, key) => Object.entries(part ?? {}).find(([name]) => columnName(name) === key)?.[1],
    value,
  );
}

/** The column, or with dots a part of one. A list or an object comes as JSON, and is marked as nested. */
export function cellOf({ cells, data }: Row, name?: string | null): { text: string; nested: boolean } {
  if (!name) return { text: "", nested: false };
  const keys = cells.has(name) ? [name] : name.split(".");
  const value = inside(cells.get(keys[0]), keys.slice(1)) ?? "";
  const nested = typeof value === "object";
  return { text: nested ? JSON.stringify(inside(data, keys)) : String(value).trim(), nested };
}
