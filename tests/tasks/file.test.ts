import { expect, test } from "vitest";
import { tasksFile } from "../../tasks/file.ts";
import { scratch, write } from "../buffer/setup.ts";

async function load(text, name = "tasks.csv") {
  const environment = await tasksFile(write(scratch(), name, text));
  return environment.tasks.map((task) => [
    task.prompt,
    environment.start(task).verify("").expected,
    task.split,
  ]);
}

const CLEAN = 'prompt,answer,split\n"Agent, please?",007,train\n"Two\nlines","1,000",test\n';

test.each([
  ["clean", CLEAN],
  ["spaces around quotes", CLEAN.replace('"1,000"', ' "1,000" ')],
  ["a byte-order mark and CRLF", `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`],
  ["semicolons and capitals", 'Prompt;ANSWER; Split \nAgent, please?;007;Train\n"Two\nlines";1,000;TEST'],
  ["a title and empty rows", `My "big list\n,,\n\n${CLEAN.replace("train\n", "train\n,,\n\n")}\n`],
  [
    "tabs and spare columns",
    'prompt\tanswer\tsplit\tnote\t\nAgent, please?\t007\ttrain\tx\t\n"Two\nlines"\t1,000\ttest\n',
  ],
])("a CSV file with %s gives the same tasks", async (_, text) => {
  expect(await load(text)).toEqual([
    ["Agent, please?", "007", "train"],
    ["Two\nlines", "1,000", "test"],
  ]);
});

test("JSONL keeps numbers as typed", async () => {
  const text =
    '{"Prompt": "a \\"1\\" 2", "answer": 1.50, "split": "dev"}\n\n{"prompt": "b", "answer": 12345678901234567890, "split": "test"}';
  expect(await load(text, "tasks.JSONL")).toEqual([
    ['a "1" 2', "1.50", "validation"],
    ["b", "12345678901234567890", "test"],
  ]);
});

test.each([
  ["question,answer\na,b", /tasks.csv: none of the first 20 lines is a header with prompt and answer/],
  ["prompt,answer\na,b\nc,", /tasks.csv, line 3: the answer is missing/],
  ["title\nprompt,answer\na, b, c", /tasks.csv, line 3: 3 cells under 2 columns/],
  ["prompt,answer,split\na,b,tset", /line 2: the split "tset"/],
  [
    "prompt,answer,split\na,b,train\na,b,test",
    /line 3: this test prompt is also in the train split, on line 2/,
  ],
  ["id,prompt,answer\n1,a,b\n1,c,d", /line 3: line 2 has the same id "1"/],
  ["prompt,answer\na,b\na,c", /line 3: line 2 has the same prompt with another answer/],
  ['prompt,answer\n"a,b\n', /tasks.csv: Quote Not Closed/],
  ['prompt\tanswer\n"Hi\ta\nb\tc\nd"\te', /line 4: a cell that starts with a quote/],
  ["prompt,answer,Answer\na,b,c", /the column "answer" stands twice/],
  [Buffer.from("prompt,answer\ncaf\xe9,b", "latin1"), /tasks.csv: cannot be read as UTF-8/],
])("bad input names the file, the place and the cause (%#)", async (text, message) => {
  await expect(load(text)).rejects.toThrow(message);
});

test("without a split column, adding tasks moves none", async () => {
  const rows = Array.from({ length: 400 }, (_, i) => `task ${i},x`);
  const few = await load(["prompt,answer", ...rows.slice(200)].join("\n"));
  const all = await load(["prompt,answer", ...rows].join("\n"));
  expect(all.slice(200)).toEqual(few);
  expect(all.filter(([, , split]) => split === "train").length / 400).toBeCloseTo(0.6, 1);
});

test("the exact verifier forgives only the white space around a reply", async () => {
  const environment = await tasksFile(write(scratch(), "tasks.csv", "prompt,answer\nq,Yes"));
  const rewards = [" Yes\n", "yes", "Yes.", "", null].map(
    (reply) => environment.start(environment.tasks[0]).verify(reply).reward,
  );
  expect(rewards).toEqual([1, 0, 0, 0, 0]);
});
