/** Rows as aligned text for a terminal. */
import { inert, jsonOf } from "../text.ts";

const MAX_CELL = 60;

function textOf(value: unknown): string {
  if (value === undefined) return "";
  if (value === null) return "NULL";
  if (typeof value !== "number" || Number.isInteger(value)) {
    return typeof value === "object" ? jsonOf(value) : String(value);
  }
  return String(Number(Math.abs(value) < 1 ? value.toPrecision(4) : value.toFixed(3)));
}

/** Numbers align right and are rounded; text is cut at `maxCell` characters, with an ellipsis. */
export function renderTable(rows: Record<string, unknown>[], maxCell = MAX_CELL): string {
  if (rows.length === 0) return "(no rows)";
  const cellOf = (value: unknown): string => {
    const characters = [...inert(textOf(value).slice(0, 2 * maxCell + 1))];
    return characters.length > maxCell
      ? `${characters.slice(0, maxCell - 1).join("")}…`
      : characters.join("");
  };
  const columns = [...new Set(rows.flatMap(Object.keys))].map((name) => {
    const values = rows.map((row) => row[name]);
    const numeric = values.every((value) => value == null || ["number", "bigint"].includes(typeof value));
    const [header, ...cells] = [name, ...values].map(cellOf);
    const width = cells.reduce((widest, cell) => Math.max(widest, cell.length), header.length);
    return [header, "-".repeat(width), ...cells].map((cell) =>
      numeric ? cell.padStart(width) : cell.padEnd(width),
    );
  });
  const lineAt = (line: number): string => columns.map((cells) => cells[line]).join("  ");
  return columns[0].map((_, line) => lineAt(line).trimEnd()).join("\n");
}
