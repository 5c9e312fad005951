/** Turns the rows of tasks files into entries: which column is what, and which split each row is in. */
import { dirname } from "node:path";
import { InputError } from "../../core/errors.ts";
import type { Split } from "../../core/types.ts";
import type { Entry } from "../own/entry.ts";
import { splitOfLabel } from "../splits.ts";
import { cellOf, type Row } from "./row.ts";
import { readRows } from "./rows.ts";
import type { Columns, Files } from "./settings.ts";

type Layout = Columns & { prompt: string; answer: string; hidden?: string };

/** Ours, GAIA's and GSM8K's. The first whose columns a file has reads it. */
const LAYOUTS: Layout[] = [
  { prompt: "prompt", answer: "answer", id: "id", split: "split" },
  {
    prompt: "question",
    answer: "final answer",
    id: "task_id",
    split: "split",
    attachment: "file_name",
    hidden: "?",
  },
  { prompt: "question", answer: "answer", id: "id", split: "split" },
];

/** GSM8K gives a worked solution, with the answer on its last line. */
const WORKED = /\n#### *(-?[\d,.]+)$/;

/** Each layout with the columns that it needs. Where answers are optional, having them is still preferred. */
function layoutsOf(columns: Columns, needsAnswer: boolean): { layout: Layout; needed: string[] }[] {
  const named = Object.values(columns).filter((name) => name !== null);
  return (needsAnswer ? [true] : [true, false]).flatMap((withAnswer) =>
    LAYOUTS.map((preset) => {
      const layout = { ...preset, ...columns };
      return {
        layout,
        needed: [...new Set([layout.prompt, ...(withAnswer ? [layout.answer] : []), ...named])],
      };
    }),
  );
}

function entryOf(row: Row, layout: Layout, path: string, split: Split | undefined): Entry {
  const { place, data } = row;
  const [prompt, answer] = [cellOf(row, layout.prompt), cellOf(row, layout.answer)];
  if (!prompt.text) throw new InputError(`${place}: the prompt is missing.`);
  if (prompt.nested) {
    throw new InputError(
      `${place}: the prompt is not text. Name a part of it under tasks.columns, like ${layout.prompt}.0.content.`,
    );
  }
  const attachment = cellOf(row, layout.attachment).text;
  return {
    place,
    data,
    id: cellOf(row, layout.id).text,
    prompt: prompt.text,
    answer: WORKED.exec(answer.text)?.[1] ?? answer.text,
    nested: answer.nested,
    split: split ?? splitOfLabel(cellOf(row, layout.split).text, place),
    ...(attachment && { attachment: { folder: dirname(path), name: attachment } }),
    ...(answer.text === layout.hidden && { refusal: 'its answer is "?": the publisher keeps it hidden' }),
  };
}

export async function readEntries(files: Files, columns: Columns, needsAnswer: boolean): Promise<Entry[]> {
  const layouts = layoutsOf(columns, needsAnswer);
  const headers = layouts.map(({ needed }) => needed);
  const bySplit =
    typeof files === "string" || Array.isArray(files) ? [[undefined, files]] : Object.entries(files);
  const parts: Entry[][] = [];
  for (const [split, paths] of bySplit as [Split | undefined, string | string[]][]) {
    for (const path of [paths].flat()) {
      const rows = await readRows(path, headers);
      if (rows.length === 0) throw new InputError(`${path}: it holds no task.`);
      const names = new Set(rows.flatMap(({ cells }) => [...cells.keys()]));
      const has = (name: string): boolean => names.has(name) || names.has(name.split(".")[0]);
      const layout = layouts.find(({ needed }) => needed.every(has))?.layout;
      if (!layout) {
        throw new InputError(
          `${path}: it needs the columns ${headers[0].join(" and ")}, and has ${[...names].slice(0, 30).join(", ")}. ` +
            "Each task is one object. Name other columns under tasks.columns.",
        );
      }
      parts.push(rows.map((row) => entryOf(row, layout, path, split)));
    }
  }
  return parts.flat();
}
