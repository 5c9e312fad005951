/** The objects of a JSON or JSON Lines file, one at a time and with their line, however large the file is. */
import { createReadStream } from "node:fs";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { ZodError, z } from "zod";
import { InputError, messageOf } from "./errors.ts";

const MAX_RECORD_MIB = 128;
const MAX_DEPTH = 200;

export interface JsonRecord {
  value: Record<string, unknown>;
  /** As it stands in the file. */
  text: string;
  line: number;
}

/** Runs `read`, and names the place in whatever it throws. */
export function at<T>(path: string, line: number, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const issue = error instanceof ZodError ? error.issues[0] : null;
    const cause = issue ? `${z.core.toDotPath(issue.path)}: ${issue.message}` : messageOf(error);
    throw new InputError(`${path}:${line}: ${cause}`);
  }
}

async function* textOf(path: string): AsyncGenerator<string> {
  const file = createReadStream(path, { highWaterMark: 1 << 20 });
  const bytes: Readable = /\.gz$/i.test(path)
    ? pipeline(file, createGunzip({ chunkSize: 1 << 20 }), () => {})
    : file;
  const decoder = new TextDecoder("utf-8", { fatal: true });
  try {
    for await (const chunk of bytes) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    throw new InputError(`${path}: cannot be read as UTF-8 text: ${messageOf(error)}`);
  }
}

/** The file holds something else than objects, or one array of them. */
export class NotRecordsError extends InputError {}

/** Only finds where each object starts and ends; JSON.parse judges what is inside. */
export async function* jsonRecords(path: string): AsyncGenerator<JsonRecord> {
  let [line, startLine, depth] = [1, 1, 0];
  let [inString, escaped, inArray] = [false, false, false];
  let head = "";
  const failure = (cause: string): InputError => new InputError(`${path}:${startLine}: ${cause}`);
  const parsed = (text: string): JsonRecord => {
    try {
      return { value: JSON.parse(text), text, line: startLine };
    } catch (error) {
      // The message quotes the file, and goes to a terminal.
      throw failure(`the record is not valid JSON: ${messageOf(error).replace(/[\s\p{Cc}]+/gu, " ")}`);
    }
  };

  for await (const text of textOf(path)) {
    let start = 0;
    for (let i = 0; i < text.length; i++) {
      const c = text[i];
      if (c === "\n") {
        if (inString)
          throw failure(`the record is not valid JSON: a string is still open at the end of line ${line}`);
        line++;
      } else if (inString) {
        inString = escaped || c !== '"';
        escaped = !escaped && c === "\\";
      } else if (depth > 0) {
        if (c === '"') inString = true;
        else if (c === "{" || c === "[") {
          if (++depth > MAX_DEPTH) throw failure(`the record is nested more than ${MAX_DEPTH} levels deep`);
        } else if ((c === "}" || c === "]") && --depth === 0) {
          yield parsed(head + text.slice(start, i + 1));
          head = "";
        }
      } else if (c === "{") [depth, start, startLine] = [1, i, line];
      else if (c === (inArray ? "]" : "[")) inArray = !inArray;
      else if (!/[\s,]/.test(c)) {
        throw new NotRecordsError(`${path}:${line}: expected a JSON object, found ${JSON.stringify(c)}`);
      }
    }
    if (depth > 0) head += text.slice(start);
    if (head.length > MAX_RECORD_MIB * 2 ** 20)
      throw failure(`the record is not closed within ${MAX_RECORD_MIB} MiB`);
  }
  if (depth > 0) throw failure("the record is not valid JSON: it is never closed");
  if (inArray) throw failure("the file ends before its array does");
}
