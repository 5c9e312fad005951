/** Mends arguments that plainly mean what the schema wants: a name's or choice's spelling, or a value's type. */
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { defineProcessor } from "../hooks.ts";
import { argumentsOf, looseJson } from "../protocol.ts";

const plain = (value: unknown): string =>
  String(value)
    .toLowerCase()
    .replace(/[\s_]|(?<=\p{L})-/gu, "");

function mended(value: unknown, { type, enum: choices }: { type?: string; enum?: unknown[] } = {}): unknown {
  if (choices)
    return choices.includes(value)
      ? value
      : (choices.find((choice) => plain(choice) === plain(value)) ?? value);
  if (type === "string")
    return typeof value === "number" || typeof value === "boolean" ? String(value) : value;
  if (typeof value !== "string") return value;
  const parsed = looseJson(type === "boolean" ? value.toLowerCase() : value);
  const kind = Array.isArray(parsed) ? "array" : typeof parsed;
  return kind === (type === "integer" ? "number" : type) ? parsed : value;
}

export const repairArguments = defineProcessor({
  name: "repair-arguments",
  order: "pre",
  settings: z.strictObject({}),
  create: () => ({
    before_tool(call, { tools }) {
      const { properties = {}, required = [] } =
        tools.find(({ name }) => name === call.name)?.parameters ?? {};
      const given = argumentsOf(call);
      const names = Object.keys(properties);
      const keys = Object.keys(given).map((key) =>
        names.includes(key) ? key : (names.find((name) => plain(name) === plain(key)) ?? key),
      );
      const unknown = keys.filter((key) => !names.includes(key));
      const missing = required.filter((name) => !keys.includes(name));
      if (unknown.length === 1 && missing.length === 1) keys[keys.indexOf(unknown[0])] = missing[0];
      const args = Object.fromEntries(
        Object.values(given).map((value, i) => [keys[i], mended(value, properties[keys[i]])]),
      );
      if (!isDeepStrictEqual(args, given)) return { arguments: JSON.stringify(args) };
    },
  }),
});
