import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { loadConfig } from "../../pipeline/config.ts";
import { configSchema } from "../../pipeline/init.ts";
import { ROOT, scratch, write } from "../buffer/setup.ts";

const accepts = new Ajv({ validateFormats: false, strictTypes: false }).compile(JSON.parse(configSchema()));

test.each([
  ["tasks: { file: a.csv }\ncolect:\n  tasks: 3", 'line 3: unknown key "colect". Did you mean collect?'],
  [
    "tasks: { file: a.csv }\ntrain:\n  rank: 4\n  learning_rate: 1",
    'line 5: train: unknown key "learning_rate". Did you mean learningRate?',
  ],
  [
    "tasks:\n  file: a.csv\n  verifier:\n    - type: numeric\n      tolerence: 1",
    'line 6: tasks.verifier.0: unknown key "tolerence". Did you mean tolerance?',
  ],
  ["tasks: { file: a.csv }\nmeasure: { interval: 2 }", "The keys here are every."],
])("a wrong key gets its line and a hint, and editors mark it: %j", async (text, message) => {
  const path = write(scratch(), "coevo.yaml", `harness: h\n${text}`);
  await expect(loadConfig(path)).rejects.toThrow(message);
  expect(accepts(parse(readFileSync(path, "utf8")))).toBe(false);
});

const shipped = ["configs", "templates", "bench"].flatMap((folder) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((name) => name.endsWith(".yaml") && !/harness(es)?\//.test(name))
    .map((name) => join(folder, name)),
);

test.each(shipped)("%s loads, and editors accept it", async (name) => {
  await loadConfig(join(ROOT, name));
  accepts(parse(readFileSync(join(ROOT, name), "utf8")));
  expect(accepts.errors).toBeNull();
});
