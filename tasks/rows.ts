/** Reads a CSV or JSONL file into rows of text, as typed, with lower-case column names. */
import { extname } from "node:path";
import { parse } from "csv-parse/sync";
import { InputError, messageOf } from "../core/errors.ts";
import { readText } from "../core/files.ts";

export interface Row {
  line: number;
  cells: Record<string, string>;
}

const SEPARATORS = [",", ";", "\t", "|"];
/** How far down the header may stand, below a title and notes. */
const HEADER_LINES = 20;

const columnName = (cell: string): string => cell.trim().toLowerCase();

function cellsOf(entries: [string, string][], where: string): Row["cells"] {
  const named = entries.filter(([name]) => name !== "");
  const twice = named.find(([name], i) => named.findIndex(([other]) => other === name) < i);
  if (twice) throw new InputError(`${where}: the column "${twice[0]}" stands twice.`);
  return Object.fromEntries(named);
}

function csvRows(text: string, path: string, needed: string[]): Row[] {
  const lines = text.split("\n");
  for (const [above, line] of lines.slice(0, HEADER_LINES).entries()) {
    const namesBy = (separator: string): string[] =>
      line.replaceAll('"', "").split(separator).map(columnName);
    const delimiter = SEPARATORS.find((separator) =>
      needed.every((name) => namesBy(separator).includes(name)),
    );
    if (!delimiter) continue;
    // Blank lines stand in for the title, so that the parser counts lines as an editor does.
    const table = "\n".repeat(above) + lines.slice(above).join("\n");
    const options = { delimiter, info: true, relax_column_count: true, relax_quotes: true, trim: true };
    let records: { record: string[]; info: { lines: number } }[];
    try {
      records = parse(table, options) as never;
    } catch (error) {
      throw new InputError(`${path}: ${messageOf(error)}`);
    }
    const [header, ...body] = records.filter(({ record }) => record.some((cell) => cell.trim() !== ""));
    const names = header.record.map(columnName);
    return body.map(({ record, info: { lines: line } }) => {
      if (record.slice(names.length).some((cell) => cell.trim() !== "")) {
        throw new InputError(
          `${path}, line ${line}: ${record.length} cells under ${names.length} columns. ` +
            `Put quotes around a cell that holds "${delimiter}".`,
        );
      }
      if (delimiter === "\t" && record.some((cell) => /\n.*\t/.test(cell))) {
        throw new InputError(
          `${path}, line ${line}: a cell that starts with a quote above runs on to here, over whole rows. Write that quote as """ and end the cell with one.`,
        );
      }
      const entries = names.map((name, i): [string, string] => [name, record[i] ?? ""]);
      return { line, cells: cellsOf(entries, `${path}, line ${above + 1}`) };
    });
  }
  throw new InputError(
    `${path}: none of the first ${HEADER_LINES} lines is a header with ${needed.join(" and ")}.`,
  );
}

/** A JSON string, or else a number: quoting the numbers keeps 1.50 and long ids as they were typed. */
const JSON_TOKEN = /"(?:[^"\\]+|\\.)*"|(-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)/g;

function jsonlRows(text: string, path: string): Row[] {
  return text.split("\n").flatMap((source, i) => {
    if (source.trim() === "") return [];
    const where = `${path}, line ${i + 1}`;
    let value: unknown;
    try {
      JSON.parse(source);
      value = JSON.parse(source.replace(JSON_TOKEN, (token, number) => (number ? `"${number}"` : token)));
    } catch (error) {
      throw new InputError(`${where}: ${messageOf(error)}`);
    }
    if (typeof value !== "object" || value === null || Array.isArray(value)) {
      throw new InputError(`${where}: each line must be one JSON object.`);
    }
    const entries = Object.entries(value)
      .filter(([, cell]) => typeof cell !== "object")
      .map(([name, cell]): [string, string] => [columnName(name), String(cell)]);
    return { line: i + 1, cells: cellsOf(entries, where) };
  });
}

export async function readRows(path: string, needed: string[]): Promise<Row[]> {
  const extension = extname(path).toLowerCase();
  if (![".csv", ".tsv", ".jsonl"].includes(extension)) {
    throw new InputError(`${path}: a tasks file ends in .csv, .tsv or .jsonl.`);
  }
  const text = await readText(path);
  return extension === ".jsonl" ? jsonlRows(text, path) : csvRows(text, path, needed);
}
