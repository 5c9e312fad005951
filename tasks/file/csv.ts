/** CSV and TSV as spreadsheets and people save them. Cells stay text, as typed. */
import { parse } from "csv-parse/sync";
import { InputError, messageOf } from "../../core/errors.ts";
import { readText } from "../../core/files.ts";
import { columnName, type Row, rowOf } from "./row.ts";

const SEPARATORS = [",", ";", "\t", "|"];
/** How far down the header may stand, below a title and notes. */
const HEADER_LINES = 20;

const isFilled = (cell: string): boolean => cell.trim() !== "";

function findHeader(lines: string[], headers: string[][]): { above: number; delimiter: string } | undefined {
  for (const needed of headers) {
    for (const [above, line] of lines.entries()) {
      const delimiter = SEPARATORS.find((separator) => {
        const names = line.replaceAll('"', "").split(separator).map(columnName);
        return needed.every((name) => names.includes(name));
      });
      if (delimiter) return { above, delimiter };
    }
  }
}

/** The header is the line that has all the columns of one of `headers`, which are in order of preference. */
export async function csvRows(path: string, headers: string[][]): Promise<Row[]> {
  const lines = (await readText(path)).split("\n");
  const found = findHeader(lines.slice(0, HEADER_LINES), headers);
  if (!found) {
    throw new InputError(
      `${path}: none of the first ${HEADER_LINES} lines is a header with ${headers[0].join(" and ")}. ` +
        `The first is ${JSON.stringify(lines[0].slice(0, 200))}. Name other columns under tasks.columns.`,
    );
  }
  const { above, delimiter } = found;
  // Blank lines stand in for the title, so that the parser counts lines as an editor does.
  const table = "\n".repeat(above) + lines.slice(above).join("\n");
  const options = { delimiter, info: true, relax_column_count: true, relax_quotes: true, trim: true };
  let records: { record: string[]; info: { lines: number } }[];
  try {
    records = parse(table, { ...options, skip_empty_lines: true }) as never;
  } catch (error) {
    throw new InputError(`${path}: ${messageOf(error)}`);
  }
  const [{ record: names }, ...body] = records.filter(({ record }) => record.some(isFilled));
  return body.map(({ record, info: { lines: line } }) => {
    const place = `${path}, line ${line}`;
    if (record.slice(names.length).some(isFilled)) {
      throw new InputError(
        `${place}: ${record.length} cells under ${names.length} columns. Put quotes around a cell that holds "${delimiter}".`,
      );
    }
    if (delimiter === "\t" && record.some((cell) => /\n.*\t/.test(cell))) {
      throw new InputError(
        `${place}: a cell that starts with a quote above runs on to here, over whole rows. Write that quote as """ and end the cell with one.`,
      );
    }
    const entries = names.map((name, i): [string, string] => [name.trim(), record[i] ?? ""]);
    return rowOf(place, entries);
  });
}
