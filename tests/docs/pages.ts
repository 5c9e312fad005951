/** The README and the pages under docs/, in the little of Markdown that they use. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");

interface Block {
  language: string;
  code: string;
  /** The page and line, for messages. */
  place: string;
}

interface Page {
  path: string;
  blocks: Block[];
  /** The text without its blocks. */
  prose: string;
}

const FENCE = /^( *)(`{3,}|~{3,})(.*)\n([\s\S]*?)^ *\2 *$/gm;

function read(path: string): Page {
  const text = readFileSync(join(ROOT, path), "utf8");
  const blocks = [...text.matchAll(FENCE)].map(({ 1: indent, 3: language, 4: code, index }) => ({
    language,
    code: code.replace(new RegExp(`^${indent}`, "gm"), ""),
    place: `${path}:${text.slice(0, index).split("\n").length}`,
  }));
  return { path, blocks, prose: text.replace(FENCE, "") };
}

const names = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"));
export const PAGES = ["README.md", ...names.map((name) => `docs/${name}`)].map(read);

export const pageOf = (name: string): Page => PAGES.find(({ path }) => path === `docs/${name}.md`);

/** What stands in backticks. */
export const spansOf = (text: string): string[] =>
  [...text.matchAll(/`([^`]+)`/g)].map(([, span]) => span.replace(/\s+/g, " "));

/** Each table's rows of cells, with its header first. */
export const tablesOf = (prose: string): string[][][] =>
  (prose.match(/(^\|.*\n)+/gm) ?? []).map((table) =>
    table
      .trim()
      .split("\n")
      .toSpliced(1, 1)
      .map((row) =>
        row
          .split(/(?<!\\)\|/)
          .slice(1, -1)
          .map((cell) => cell.trim()),
      ),
  );
