/** Runs every fenced block of the docs, each page in a copy of one reader's folder. */
import { cpSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { parse, stringify } from "yaml";
import { statedManifest } from "../../harness/aegis/meta/stated.ts";
import { RESULTS } from "../../tasks/command/messages.ts";
import { write } from "../buffer/setup.ts";
import { checkOut, enter, furnish, install, ONLY_PARSED, shell, tsc } from "./desk.ts";
import { PAGES, pageOf, ROOT, spansOf } from "./pages.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "coevo-docs-")));
let [home, library] = [];
const sh = (script) => shell(home, script);

const CHAT = JSON.stringify(
  JSON.parse(pageOf("import").blocks.find(({ language }) => language === "json").code),
);

/** What a page takes for granted, beyond a finished campaign. */
const GIVEN = {
  "README.md": checkOut,
  "docs/benchmarks.md": checkOut,
  "docs/install.md": () => enter("empty"),
  "docs/report.md": () => sh("coevo compare coevo.yaml --modes harness-only --set cycles=0"),
  "docs/import.md": () => {
    write(".", "jobs/2026-02-26/run.json", CHAT);
    write(".", "rollouts.jsonl.gz", gzipSync(CHAT));
  },
};

/** A block that opens with a file's name is that file. */
const fileOf = ({ code }) => /^(?:\/\/|#) ([\w/-]+\.\w+)\n/.exec(code)?.[1];
const moduleOf = ({ place }) => `snippets/${place.replace(/\W/g, "-")}`;

async function checkConfig(text) {
  const settings = { tasks: { file: "tasks.csv" }, harness: "harness", ...parse(text) };
  await library.loadConfig(write(".", "snippet.yaml", stringify(settings)));
}

/** Runs the harness that the page has so far, and expects no episode to end in an error. */
async function checkComponent(path, code) {
  write("parts", "system.md", "Answer.");
  write("parts", path, code);
  const { error } = await library.evaluate(await library.loadConfig("coevo.yaml"), { harness: "parts" });
  expect(error).toBeNull();
}

/** From another tool's file, only the lines that call coevo. */
function callsIn({ code }) {
  const lines = code.match(/(?<=npx |bin\/)coevo .*/g);
  expect(lines).not.toBeNull();
  return sh(lines.join("\n"));
}

const MCP_SERVER = { command: [process.execPath, join(ROOT, "tests/tasks/mcp-server.mjs"), "stdio"] };

/** By language. A block in any other fails. */
const RUN = {
  sh: ({ code }) => sh(code.replaceAll("tasks.file=PATH", `tasks.file=${join(root, "desk/requests.csv")}`)),
  crontab: callsIn,
  ini: callsIn,
  async sql({ code }) {
    await sh(`coevo sql < ${write(".", "snippet.sql", code)}`);
  },
  yaml(block) {
    if (parse(block.code).jobs) return callsIn(block);
    return fileOf(block) ? checkComponent(fileOf(block), block.code) : checkConfig(block.code);
  },
  md: ({ code }) => checkComponent("skills/prices.md", code),
  async json({ code }) {
    if (JSON.parse(code).messages) await sh(`coevo import ${write(".", "snippet.json", code)}`);
    else statedManifest({ batch: [] }).strict().parse(JSON.parse(code));
  },
  async ts(block) {
    const file = fileOf(block);
    if (!file) {
      const log = vi.spyOn(console, "log").mockReturnValue();
      return import(join(root, `${moduleOf(block)}.mjs`)).finally(() => log.mockRestore());
    }
    if (file.includes("/")) return checkComponent(file, block.code);
    const module = write(process.cwd(), file, block.code);
    const tasks = block.code.includes("defineVerifier")
      ? { file: "requests.csv", verifier: { module }, mcp: MCP_SERVER }
      : { module };
    const environment = await library.loadTasks(library.TaskSettings.parse(tasks));
    await library.checkEnvironment(environment).finally(() => environment.close());
  },
  /** A dialogue with an environment's program. */
  text({ code }) {
    const lines = code
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line.slice(2)));
    for (const { id, method } of lines.filter((line) => line.method))
      RESULTS[method].parse(lines.find((line) => line.id === id && line.result).result);
  },
};

beforeAll(async () => {
  home = install(root);
  library = await import(join(home, "dist/index.js"));
  enter(join(root, "desk"));
  await furnish(home);
}, 300_000);

afterAll(() => {
  process.chdir(ROOT);
  vi.unstubAllEnvs();
  rmSync(root, { recursive: true, force: true });
}, 300_000);

test("the TypeScript compiles against the package's types", () => {
  const snippets = PAGES.flatMap(({ blocks }) => blocks).filter(({ language }) => language === "ts");
  const files = snippets.map((block) => write(root, `${moduleOf(block)}.mts`, block.code));
  const types = { types: ["node"], typeRoots: [join(ROOT, "node_modules/@types")], skipLibCheck: true };
  const compilerOptions = { strict: true, target: "ES2023", module: "NodeNext", ...types };
  write(root, "tsconfig.json", JSON.stringify({ compilerOptions, files }));
  tsc(root);
});

describe.each(PAGES.filter(({ blocks }) => blocks.length > 0))("$path", ({ path, blocks }) => {
  beforeAll(async () => {
    enter(join(root, "pages", path));
    cpSync(join(root, "desk"), ".", { recursive: true });
    await GIVEN[path]?.();
  }, 300_000);

  // checks/docs/run.sh runs the Python.
  test.each(blocks.filter(({ language }) => language !== "python"))("$place ($language)", (block) => {
    expect(Object.keys(RUN)).toContain(block.language);
    return RUN[block.language](block);
  });
});

test("every command that is excused from running is still in the docs", () => {
  const code = PAGES.flatMap(({ blocks }) => blocks.map((block) => block.code)).join();
  expect(Object.keys(ONLY_PARSED).filter((command) => !code.includes(command))).toEqual([]);
});

test("the settings in running text are valid", async () => {
  const spans = PAGES.flatMap(({ prose }) => spansOf(prose));
  for (const span of spans.filter((text) => /^(tasks|policy|evolve|gate|train|queue|budget): \{/.test(text)))
    await checkConfig(span);
});

test("sql.md has every view with its columns, and no other", async () => {
  const buffer = await library.ReplayBuffer.open(join(root, "desk/campaign"));
  const { prose } = pageOf("sql");
  const context = /\*\*context\*\* stands for the episode's ([^.]+)/.exec(prose)[1].replace(" and", ",");
  const listed = [...prose.matchAll(/^- \*\*`(\w+)`\*\*[^:]+:([^.]+)/gm)].map(([, view, columns]) => [
    view,
    columns
      .replace("**context**", context)
      .replace(/\([^)]*\)/g, "")
      .match(/\w+/g)
      .sort(),
  ]);
  const real = buffer
    .views()
    .map(async (view) => [
      view,
      (await buffer.query(`DESCRIBE ${view}`)).map(({ column_name }) => column_name).sort(),
    ]);
  expect(Object.fromEntries(listed)).toEqual(
    Object.fromEntries(await Promise.all(real).finally(() => buffer.close())),
  );
});
