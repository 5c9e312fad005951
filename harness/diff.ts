/** What differs between two harnesses. */
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { changedPaths, type Files } from "./harness.ts";

/** Beyond this many changed lines, finding the shortest diff takes too long. */
const MAX_LINES = 2000;

const ended = (text = ""): string => (text.trim() ? `${text.trim()}\n` : "");

/** A unified diff. */
export function diffOf(before: Files, after: Files): string {
  const patches = changedPaths(before, after).map((path) => {
    const [from, to] = [
      path in before ? `a/${path}` : "/dev/null",
      path in after ? `b/${path}` : "/dev/null",
    ];
    const options = { headerOptions: FILE_HEADERS_ONLY, maxEditLength: MAX_LINES };
    return (
      createTwoFilesPatch(from, to, ended(before[path]), ended(after[path]), undefined, undefined, options) ??
      `--- ${from}\n+++ ${to}\n(over ${MAX_LINES} lines differ)\n`
    );
  });
  return patches.join("");
}

/** The lines of `text` that `other` does not have, less the white space around them. */
export function linesOnlyIn(text = "", other = ""): string[] {
  const linesOf = (whole: string): string[] => whole.split("\n").map((line) => line.trim());
  const known = new Set(linesOf(other));
  return linesOf(text).filter((line) => line && !known.has(line));
}
