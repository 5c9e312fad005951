import { existsSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { within } from "../../harness/aegis/meta/budget.ts";
import { CATALOGUE } from "../../harness/aegis/meta/guide.ts";
import { pastedText } from "../../harness/aegis/pasted.ts";
import { judge } from "../../harness/aegis/verdicts.ts";
import { harnessOf } from "../../harness/harness.ts";
import { edit, MEMORY, RULE, TASKS, world } from "./world.ts";

const processor = (body: string): string =>
  edit("processor", { "processors/bad.ts": `export default { ${body} };` });
const memory = (text: string, misstated = {}): string =>
  edit("memory", { "memory/note.md": text }, misstated);
const train = TASKS.filter(({ split }) => split === "train");

const REFUSED: [string | object, RegExp][] = [
  [{ text: MEMORY, cutOff: true }, /cut off at the token limit/],
  ["I would rather not.", /not JSON/],
  [
    processor("after_model() { for (;;); }"),
    /smoke test failed: processors\/bad.ts was stopped: it ran too long/,
  ],
  [
    processor("after_model() { for (const all = []; ; ) all.push(new ArrayBuffer(1e7)); }"),
    /was stopped: out of memory/,
  ],
  [
    edit("tool", { "tools/spin.ts": "export default () => { for (;;); };" }),
    /tools\/spin.ts was stopped: it ran too long/,
  ],
  [processor("after_model( {"), /processors\/bad.ts, line 1/],
  [processor("task_start: () => ({ system: 'No rules.' })"), /code may only add to it/],
  [edit("memory", { "../../escaped.md": "x" }), /writes outside the harness: "..\/..\/escaped.md"/],
  [edit("memory", { constructor: "x" }), /writes outside the harness: "constructor"/],
  [
    edit("memory", { "memory/a.md": "x", "skills/b.md": "y" }, { files: ["memory/a.md"] }),
    /lists memory\/a.md, but it changes memory\/a.md, skills\/b.md/,
  ],
  [memory("x", { kind: "prompt" }), /says prompt, but the edit is of the kind memory/],
  [
    edit("prompt", { "system.md": `${RULE}\nMore.`, "memory/a.md": "x" }),
    /signature must be one of memory\/a.md/,
  ],
  [memory("x", { fixes: ["made-up"] }), /names "made-up", which is no task/],
  [memory("x", { evidence: [{ task: train[0].id, sample: 0, turn: 7 }] }), /cites turn 7/],
  [memory(`${train[2].prompt} => ${train[2].answer}`), /quotes a train task/],
  [memory(`Try ${train.map(({ answer }) => answer).join(", ")}.`), /holds the answers of 6 train tasks/],
  [edit("prompt", { "system.md": `${RULE}\n\n` }), /leaves the harness unchanged/],
  [edit("prompt", { "system.md": "Use plain digits." }), /drops a line of the seed's prompt/],
  [
    edit("processor", { "processors/limit-cost.yaml": "tokens: 99999999" }),
    /limit-cost.yaml, which is protected/,
  ],
  [edit("processor", { "processors/guard-tools.yaml": "{}" }), /guard-tools.yaml, which is protected/],
  [
    edit("processor", { "processors/route-model.yaml": "routes: [{ model: bigger }]" }),
    /no model named "bigger"/,
  ],
  [memory("word ".repeat(2000)), /has 9999 characters, and the limit is 8000/],
  [
    edit("skill", { "skills/rare.md": "---\ndescription: d\nwhen: divide\n---\nUse plain digits." }),
    /never fired/,
  ],
];

test("each bad edit gets one chance of repair, and is then refused with its reason stored", async () => {
  const evolver = ({ messages }) => REFUSED[Number(/Write edit (\d+)/.exec(messages[1].content)[1]) - 1][0];
  const seed = {
    "processors/limit-cost.yaml": "tokens: 9000",
    "processors/guard-tools.yaml": "refuse: [{ holds: rm }]",
  };
  const { run, log, asked, root } = await world(
    { evolver },
    { seed, evolve: { candidates: REFUSED.length, protect: ["guard-tools"] } },
  );
  const [first, last] = await run();
  expect(last.harnessVersion).toBe(first.harnessVersion);
  const records = await log();
  expect(records).toHaveLength(REFUSED.length);
  for (const [, reason] of REFUSED)
    expect(records.map((record) => record.reason)).toContainEqual(expect.stringMatching(reason));
  expect(records.filter(({ callsSpent, pairs }) => callsSpent + pairs > 0)).toEqual([]);
  expect(asked("evolver")).toHaveLength(2 * REFUSED.length - 1);
  expect([root, join(root, "campaign")].some((folder) => existsSync(join(folder, "escaped.md")))).toBe(false);
});

test("a repaired edit goes on, but none does without the Critic's review", async () => {
  const replies = [{ text: MEMORY.slice(0, 50), cutOff: true }, `Here it is:\n\`\`\`json\n${MEMORY}\n\`\`\``];
  const { run, log } = await world({ evolver: () => replies.shift(), critic: () => "{}" });
  await run();
  expect(await log()).toMatchObject([
    { edit: "memory/digits", shipped: false, reason: expect.stringMatching(/could not review/) },
  ]);
});

test("labels and wording that tasks share are not pasted answers", () => {
  const seen = ["billing", "shipping", "returns"].flatMap((expected, i) =>
    [0, 1].map((j) => ({
      taskId: `${i}${j}`,
      expected,
      prompt: `Please route this request to the team that suits: case ${i}${j}`,
    })),
  );
  const added = (text: string) => pastedText({}, { "system.md": text }, seen);
  expect(added("Please route this request to the team that suits: billing, shipping or returns.")).toBeNull();
  expect(added(seen[0].prompt)).toMatch(/quotes/);
});

test("a verdict follows from what was fixed and broken", () => {
  const change = (task: string) => ({
    task,
    before: /^(kept|broken)/.test(task),
    after: /^(kept|fixed)/.test(task),
  });
  const of = (fixes: string[], risks: string[], tasks: string[]) =>
    judge({ fixes, risks }, tasks.map(change));
  expect(
    of(
      ["fixed1", "stuck", "absent"],
      ["kept", "broken1"],
      ["fixed1", "fixed2", "fixed3", "stuck", "kept", "broken1"],
    ),
  ).toEqual({
    verdict: "mixed",
    fixPrecision: 1 / 2,
    fixRecall: 1 / 3,
    regressionPrecision: 1 / 2,
    regressionRecall: 1,
  });
  const verdicts = [["fixed"], ["fixed", "stuck"], ["stuck"], ["stuck", "broken"], ["kept"]].map(
    (tasks) => of(["fixed", "stuck"], [], tasks).verdict,
  );
  expect(verdicts).toEqual(["effective", "partly effective", "ineffective", "harmful", "untested"]);
});

test("any sections fit any budget, and stay whole if they can", () => {
  const sections = fc.array(fc.string({ unit: "binary", minLength: 1, maxLength: 400, size: "max" }), {
    maxLength: 8,
  });
  const property = fc.property(sections, fc.integer({ min: 0, max: 3000 }), (texts, tokens) => {
    const [whole, fitted] = [texts.join("\n\n"), within(texts, tokens)];
    expect(Buffer.byteLength(fitted)).toBeLessThanOrEqual(3 * tokens);
    if (Buffer.byteLength(whole) + 2 <= 3 * tokens) expect(fitted).toBe(whole);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each(Object.entries(CATALOGUE))(
  "the settings that the Evolver is shown for %s work",
  (name, [settings]) => {
    expect(harnessOf({ "system.md": "", [`processors/${name}.yaml`]: settings }).chain).toMatchObject([
      { name },
    ]);
  },
);
