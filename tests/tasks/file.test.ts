import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, test } from "vitest";
import { literal } from "../../buffer/views.ts";
import { hashOf } from "../../core/random.ts";
import { scratch } from "../buffer/setup.ts";
import { jsonl, load, start } from "./load.ts";

function rowsOf(environment) {
  return Promise.all(
    environment.tasks.map(async (task) => [
      task.prompt,
      (await (await environment.start(task)).verify("")).expected,
      task.split,
    ]),
  );
}

const read = async (text, file = "tasks.csv", settings = {}) =>
  rowsOf(await load({ file, ...settings }, { [file]: text }));

const CLEAN = 'prompt,answer,split\n"Agent, please?",007,train\n"Two\nlines","1,000",test\n';

test.each([
  ["clean", CLEAN],
  ["spaces around quotes", CLEAN.replace('"1,000"', ' "1,000" ')],
  ["Excel's sep line", `sep=;\nprompt;answer;split\nAgent, please?;007;train\n"Two\nlines";1,000;test`],
  ["a byte-order mark and CRLF", `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`],
  ["semicolons and capitals", 'Prompt;ANSWER; Split \nAgent, please?;007;Train\n"Two\nlines";1,000;TEST'],
  ["a title and empty rows", `My "big list\n,,\n\n${CLEAN.replace("train\n", "train\n,,\n\n")}\n`],
  [
    "tabs and spare columns",
    'prompt\tanswer\tsplit\tnote\t\nAgent, please?\t007\ttrain\tx\t\n"Two\nlines"\t1,000\ttest\n',
  ],
])("a CSV file with %s gives the same tasks", async (_, text) => {
  expect(await read(text)).toEqual([
    ["Agent, please?", "007", "train"],
    ["Two\nlines", "1,000", "test"],
  ]);
});

test("JSONL keeps numbers as typed", async () => {
  const text =
    '{"Prompt": "a \\"1\\" 2", "answer": 1.50, "split": "dev"}\n\n{"prompt": "b", "answer": 12345678901234567890, "split": "test"}';
  expect(await read(text, "tasks.JSONL")).toEqual([
    ['a "1" 2', "1.50", "validation"],
    ["b", "12345678901234567890", "test"],
  ]);
});

test.each([
  ["input,answer\na,b", /tasks.csv: none of the first 20 lines is a header with prompt and answer/],
  ["prompt,answer\na,b\nc,", /tasks.csv, line 3: the answer is missing/],
  ["title\nprompt,answer\na, b, c", /tasks.csv, line 3: 3 cells under 2 columns/],
  ["prompt,answer,split\na,b,tset", /line 2: the split "tset"/],
  [
    "prompt,answer,split\na,b,train\na,b,test",
    /line 3: this test prompt is also in the train split \(.*line 2\)/,
  ],
  ["id,prompt,answer\n1,a,b\n1,c,d", /line 3: another task has the same id "1" \(.*line 2\)/],
  ["prompt,answer\na,b\na,c", /line 3: another task has the same prompt with another answer.*line 2/],
  ['prompt,answer\n"a,b\n', /tasks.csv: Quote Not Closed/],
  ['prompt\tanswer\n"Hi\ta\nb\tc\nd"\te', /line 4: a cell that starts with a quote/],
  ["prompt,answer,Answer\na,b,c", /the column "answer" stands twice/],
  [Buffer.from("prompt,answer\ncaf\xe9,b", "latin1"), /tasks.csv: cannot be read as UTF-8/],
  [Buffer.from("\uFEFFprompt\tanswer\na\tb", "utf16le"), /tasks.csv: cannot be read as UTF-8/],
  ["prompt,answer\n", /tasks.csv: it holds no task/],
])("bad input names the file, the place and the cause (%#)", async (text, message) => {
  await expect(read(text)).rejects.toThrow(message);
});

test("without a split column, adding tasks moves none", async () => {
  const rows = Array.from({ length: 400 }, (_, i) => `task ${i},x`);
  const few = await read(["prompt,answer", ...rows.slice(200)].join("\n"));
  const all = await read(["prompt,answer", ...rows].join("\n"));
  expect(all.slice(200)).toEqual(few);
  expect(all.filter(([, , split]) => split === "train").length / 400).toBeCloseTo(0.6, 1);
});

const ROWS = [
  { q: [{ content: "one" }], gold: { Value: "007" }, part: "train" },
  { q: [{ content: "two" }], gold: { Value: "2" }, part: "dev" },
  { q: [{ content: "three" }], gold: { Value: "3" }, part: "test" },
];

test("JSON, gzipped JSONL and Parquet give the same tasks through mapped, nested columns", async () => {
  const dir = scratch();
  const files = { "a.json": JSON.stringify(ROWS, null, 2), "a.jsonl.gz": gzipSync(jsonl(...ROWS)) };
  const connection = await (await DuckDBInstance.create()).connect();
  const values = ROWS.map(
    ({ q, gold, part }) =>
      `([{content: '${q[0].content}'}], {Value: '${gold.Value}'}, '${part}', 'nan'::DOUBLE)`,
  );
  await connection.run(
    `COPY (FROM (VALUES ${values}) t(q, gold, part, score)) TO ${literal(join(dir, "a.parquet"))}`,
  );
  const columns = { prompt: "Q.0.content", answer: "gold.value", split: "part" };
  for (const file of ["a.json", "a.jsonl.gz", "a.parquet"]) {
    expect(await rowsOf(await load({ file, columns }, files, dir)), file).toEqual([
      ["one", "007", "train"],
      ["two", "2", "validation"],
      ["three", "3", "test"],
    ]);
  }
  await expect(load({ file: "a.json" }, files)).rejects.toThrow(
    /needs the columns prompt and answer, and has q, gold, part/,
  );
  await expect(load({ file: "a.json", columns: { ...columns, prompt: "q" } }, files)).rejects.toThrow(
    /line 2: the prompt is not text/,
  );
  await expect(load({ file: "a.json", columns: { ...columns, answer: "gold" } }, files)).rejects.toThrow(
    /is a list or an object/,
  );
  await expect(read("prompt,answer", "b.parquet")).rejects.toThrow(/b.parquet: cannot be read as Parquet/);
});

test("GSM8K's shape: only the final number is expected, and validation comes out of train", async () => {
  const rows = (name) =>
    Array.from({ length: 100 }, (_, i) => ({ question: `${name} ${i}`, answer: `Work: ${i}\n#### 1,200` }));
  const files = { "train.jsonl": jsonl(...rows("a")), "test.jsonl": jsonl(...rows("b")) };
  const found = await rowsOf(
    await load({ file: { train: "train.jsonl", test: "test.jsonl" }, verifier: "numeric" }, files),
  );
  expect(new Set(found.map(([prompt, answer, split]) => `${prompt[0]} ${answer} ${split}`))).toEqual(
    new Set(["a 1,200 train", "a 1,200 validation", "b 1,200 test"]),
  );
  await expect(load({ file: { train: "train.jsonl", test: "train.jsonl" } }, files)).rejects.toThrow(
    /is also in the/,
  );
});

test("GAIA's shape: text attachments are readable, and tasks that cannot run are refused by name", async () => {
  const row = (task_id, file_name, answer = "4") => ({
    task_id,
    Question: "How many?",
    Level: 1,
    "Final answer": answer,
    file_name,
    "Annotator Metadata": { Steps: "x" },
  });
  const rows = [
    row("a", "a.txt"),
    row("b", "b.xlsx"),
    row("c", "gone.txt"),
    row("d", "", "?"),
    row("e", "../coevo.yaml"),
  ];
  const files = { "set/metadata.jsonl": jsonl(...rows), "set/a.txt": "four", "set/b.xlsx": "PK" };
  const settings = { file: "set/metadata.jsonl", verifier: "gaia" };
  const environment = await load(settings, files);
  expect(environment.tasks).toMatchObject([{ id: "a", prompt: "How many?\n\nAttached file: a.txt" }]);
  expect(environment.refused.join("\n")).toMatch(
    /^b: .*not text.*\nc: .*missing.*\nd: .*hidden\ne: .*outside/,
  );
  expect(await (await start(environment)).call("read_attachment", {})).toEqual({ text: "four" });
  const changed = await load(settings, { ...files, "set/a.txt": "five" });
  expect(changed.tasks[0].version).not.toBe(environment.tasks[0].version);
  await expect(load(settings, { "set/metadata.jsonl": jsonl(rows[3]) })).rejects.toThrow(
    /None of the 1 tasks can run.*hidden/,
  );
});

test("a plain file keeps the ids and the fingerprint that campaigns have stored", async () => {
  const text = "task_id,prompt,answer,split\n7,a,b,train\n7,a,b,train\n8,c,d,dev\n9,e,f,test";
  const task = (prompt, split) => ({ id: hashOf(prompt).slice(0, 12), prompt, split });
  expect((await load({ file: "t.csv" }, { "t.csv": text })).fingerprint).toBe(
    hashOf([
      [task("a", "train"), "b"],
      [task("c", "validation"), "d"],
      [task("e", "test"), "f"],
    ]),
  );
});

test("a version changes with its own task and its scoring, and with nothing else", async () => {
  const version = async (text, settings = {}, code = "1") =>
    (
      await load(
        { file: "t.csv", ...settings },
        { "t.csv": `id,prompt,answer\n${text}`, "v.sh": `echo ${code}` },
      )
    ).tasks[0].version;
  const command = { verifier: { command: ["sh", "./v.sh"] } };
  expect(await version("x,a,1\ny,b,2", { verifier: { type: "exact" }, timeout: 5 })).toBe(
    await version("x,a,1"),
  );
  expect(await version("x,a,1", command)).toBe(await version("x,a,1", command));
  const others = [
    await version("x,a,1"),
    await version("x,b,1"),
    await version("x,a,2"),
    await version("x,a,1", { verifier: "numeric" }),
    await version("x,a,1", { verifier: { type: "numeric", tolerance: 1 } }),
    await version("x,a,1", { verifier: ["exact", "numeric"] }),
    await version("x,a,1", { verifier: ["exact", { type: "numeric", weight: 2 }] }),
    await version("x,a,1", command),
    await version("x,a,1", command, "0"),
  ];
  expect(new Set(others).size).toBe(others.length);
});
