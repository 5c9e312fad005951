/** YAML files that users write, checked against a schema, with errors that give file, line and cause. */
import { type Document, isMap, isNode, LineCounter, parseDocument } from "yaml";
import type { z } from "zod";
import { InputError, messageOf } from "./errors.ts";
import { check } from "./schemas.ts";

/** `amend` may change the document before it is checked. */
export function parseYaml<Schema extends z.ZodType>(
  text: string,
  path: string,
  schema: Schema,
  amend?: (document: Document) => void,
): z.output<Schema> {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false });
  const at = (offset?: number): string =>
    offset === undefined ? path : `${path}, line ${lineCounter.linePos(offset).line}`;
  const [syntax] = document.errors;
  if (syntax) throw new InputError(`${at(syntax.pos[0])}: ${syntax.message}`);
  let value: unknown;
  try {
    amend?.(document);
    value = document.toJS() ?? {};
  } catch (error) {
    throw new InputError(`${path}: ${messageOf(error)}`);
  }
  const { data, error } = check(schema, value);
  if (!error) return data;
  const lines = error.issues.map((issue) => {
    const owner = document.getIn(issue.path, true);
    const node =
      issue.code === "unrecognized_keys" && isMap(owner)
        ? owner.items.find(({ key }) => String(key) === issue.keys[0])?.key
        : owner;
    const key = issue.path.length > 0 ? `${issue.path.join(".")}: ` : "";
    return `${at(isNode(node) ? node.range?.[0] : undefined)}: ${key}${issue.message}`;
  });
  throw new InputError(lines.join("\n"));
}
