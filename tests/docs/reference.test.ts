/** What the docs name exists, and the references name all that exists. */
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { CATALOGUE } from "../../harness/aegis/meta/guide.ts";
import * as library from "../../index.ts";
import { createProgram } from "../../pipeline/cli/program.ts";
import { PAGES, pageOf, ROOT, spansOf, tablesOf } from "./pages.ts";

const linksOf = ({ path, prose }) =>
  [...prose.matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].map(([, file, anchor]) => ({
    from: path,
    to: file ? join(dirname(path), file) : path,
    anchor,
  }));

const anchorsOf = (path) =>
  PAGES.find((page) => page.path === path)
    .prose.match(/(?<=^#+ ).*/gm)
    .map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\p{L}\d _-]/gu, "")
        .replaceAll(" ", "-"),
    );

test("every link leads to a file and a heading, and the README links every page", () => {
  const changelog = { path: "CHANGELOG.md", prose: readFileSync(join(ROOT, "CHANGELOG.md"), "utf8") };
  const isBroken = ({ to, anchor }) =>
    !existsSync(join(ROOT, to)) || (anchor && !anchorsOf(to).includes(anchor));
  expect([...PAGES, changelog].flatMap(linksOf).filter(isBroken)).toEqual([]);
  const [readme, ...pages] = PAGES;
  expect(
    pages.map(({ path }) => path).filter((path) => !linksOf(readme).some(({ to }) => to === path)),
  ).toEqual([]);
});

test("no page fetches the package by its name, which is not published", () => {
  for (const { path } of PAGES)
    expect(readFileSync(join(ROOT, path), "utf8"), path).not.toMatch(
      /\b(install|i|add|dlx) (-\S+ )*coevo\b(?![-./])|coevo@|npx -y/,
    );
});

test("every table's rows have its header's cells", () => {
  const tables = PAGES.flatMap(({ prose }) => tablesOf(prose));
  expect(tables.flatMap(([header, ...rows]) => rows.filter((row) => row.length !== header.length))).toEqual(
    [],
  );
});

test("every source file, npm script and library call that a page names exists", () => {
  const { scripts } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const kinds = [
    [
      /(?<![\w/.-])((bench|checks|configs|integrations|templates|notebooks)\/[\w/.-]*|(tests|pipeline|harness|grpo|buffer|models|tasks|core)\/[\w/.-]+\.ts\b)/g,
      (path) => existsSync(join(ROOT, path)),
    ],
    [/(?<=npm run )[\w:-]+/g, (name) => name in scripts],
    [/(?<=`)[a-z]+[A-Z]\w+(?=\()/g, (name) => name in library],
  ];
  const missing = PAGES.flatMap(({ path, prose, blocks }) => {
    const text = [prose, ...blocks.map(({ code }) => code)].join("\n");
    return kinds.flatMap(([pattern, exists]) =>
      (text.match(pattern) ?? []).filter((name) => !exists(name)).map((name) => `${path}: ${name}`),
    );
  });
  expect(missing).toEqual([]);
});

/** The dotted keys below a JSON Schema. A key stands once for each of its meanings. */
function settingsOf(schema, path = []) {
  const named = {
    ...schema.properties,
    ...(schema.additionalProperties?.properties && { NAME: schema.additionalProperties }),
  };
  return [
    ...[schema.anyOf ?? [], schema.oneOf ?? [], schema.items ?? []]
      .flat()
      .flatMap((one) => settingsOf(one, path)),
    ...Object.entries(named).flatMap(([name, own]) => [
      {
        key: [...path, name].join("."),
        fallback: JSON.stringify(own.default)?.replace(/^{}$/, ""),
        choices: own.enum ?? [],
      },
      ...settingsOf(own, [...path, name]),
    ]),
  ];
}

const SETTINGS = settingsOf(JSON.parse(library.configSchema()));

test("config.md has every key of the schema with its default and its choices, and no other", () => {
  const rows = tablesOf(pageOf("config").prose)
    .filter(([[title]]) => title.startsWith("key"))
    .flatMap(([[title], ...rows]) => {
      const prefixes = title === "key" ? [""] : spansOf(title).map((key) => `${key}.`);
      return rows.flatMap(([keys, ...cells]) => {
        // A default in backticks is the schema's. One in words is applied later, and depends on other settings.
        const fallback = /^`[^`]+`$/.test(cells[0]) ? JSON.stringify(parse(cells[0].slice(1, -1))) : "";
        const names = prefixes.flatMap((prefix) => spansOf(keys).map((key) => prefix + key));
        return names.map((key) => ({ key, fallback, spans: spansOf(cells.join(" ")) }));
      });
    });
  const agree = (row, { key, fallback = "" }) => row.key === key && row.fallback === fallback;
  const isListed = (setting) =>
    rows.some(
      (row) =>
        row.key.startsWith(`${setting.key}.`) ||
        (agree(row, setting) && setting.choices.every((choice) => row.spans.includes(choice))),
    );
  expect(
    SETTINGS.filter((setting) => !isListed(setting)),
    "not so in config.md",
  ).toEqual([]);
  expect(
    rows.filter((row) => !SETTINGS.some((setting) => agree(row, setting))),
    "not so in the schema",
  ).toEqual([]);
});

test("every dotted key that a page names is in the schema", () => {
  const keys = SETTINGS.map(({ key }) => key);
  const sections = new Set(keys.map((key) => key.split(".")[0]));
  // Files, and the names that Harbor's task.toml and the SQL views share with our sections.
  const others = /\.(json|md|log|id|ts|csv|py|mjs)$|^agent\.timeout_sec$|^cycles\./;
  const named = PAGES.flatMap(({ prose }) => spansOf(prose)).flatMap(
    (span) => /^\w+(\.\w+)+(?=$|[:=])/.exec(span)?.[0] ?? [],
  );
  expect(
    named.filter((key) => sections.has(key.split(".")[0]) && !others.test(key) && !keys.includes(key)),
  ).toEqual([]);
});

const leavesOf = (command, name = command.name()) =>
  command.commands.length > 0
    ? command.commands.flatMap((sub) => leavesOf(sub, `${name} ${sub.name()}`))
    : [[name, command]];

const COMMANDS = new Map(leavesOf(createProgram()));
const flagsIn = (spans) => spans.flatMap((span) => span.match(/(?<=^| )--[a-z-]+/g) ?? []);
const flagsOf = (name) => COMMANDS.get(name).options.map(({ long }) => long);

test("cli.md has every command with its flags and their choices, and no other", () => {
  const sections = pageOf("cli").prose.split(/^### /m).slice(1);
  const spans = new Map(sections.map((text) => [/coevo( [a-z]+)+/.exec(text)[0], spansOf(text)]));
  expect([...spans.keys()].sort()).toEqual([...COMMANDS.keys()].sort());
  for (const [name, { options }] of COMMANDS) {
    expect(new Set(flagsIn(spans.get(name))), name).toEqual(new Set(flagsOf(name)));
    expect(spans.get(name), name).toEqual(
      expect.arrayContaining(options.flatMap(({ argChoices = [] }) => argChoices)),
    );
  }
});

test("every command in running text exists, with the flags that it is given", () => {
  const spans = PAGES.flatMap(({ prose }) => spansOf(prose)).filter((span) =>
    /^(npx )?coevo [a-z]/.test(span),
  );
  const isKnown = (span) =>
    [...COMMANDS.keys()].some(
      (name) =>
        (`${span} `.startsWith(`${name} `) || name.startsWith(`${span} `)) &&
        flagsIn([span]).every((flag) => flagsOf(name).includes(flag)),
    );
  expect(spans.map((span) => span.replace("npx ", "")).filter((span) => !isKnown(span))).toEqual([]);
});

test("harness.md has every processor that an evolver is told of", () => {
  const [, ...rows] = tablesOf(pageOf("harness").prose).find(([[title]]) => title === "processor");
  expect(rows.flatMap(([name]) => spansOf(name))).toEqual(expect.arrayContaining(Object.keys(CATALOGUE)));
});

test("every guarantee names a test that exists, and that is not skipped", () => {
  const rows = tablesOf(pageOf("guarantees").prose).flatMap(([, ...rows]) => rows);
  expect(rows.filter(([guarantee]) => guarantee).length).toBeGreaterThanOrEqual(20);
  for (const [, file, title] of rows) {
    const source = readFileSync(join(ROOT, "tests", `${spansOf(file)[0]}.test.ts`), "utf8");
    const titles = source.match(/(?<=(\btest|\))\(\s*")[^"]+/g);
    expect(titles, file).toContainEqual(expect.stringContaining(title));
    expect(source, file).not.toMatch(/\b(test|describe)\.(skip|todo|fails)\b/);
  }
});
