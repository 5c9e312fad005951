import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { loadConfig } from "../../pipeline/config.ts";
import { checkEnvironment } from "../../tasks/check.ts";
import { numeric } from "../../tasks/verifiers/numeric.ts";
import { scratch, write } from "../buffer/setup.ts";
import { isAlive, jsonl, load, start } from "./load.ts";

const withAnswer = (verifier, answer, files = {}, settings = {}) =>
  load(
    { file: "t.jsonl", verifier, ...settings },
    { "t.jsonl": jsonl({ prompt: "q", answer, maxWords: 2 }), ...files },
  );

test.each([
  ["exact", "Yes", [" Yes\n"], ["yes", "Yes.", ""]],
  [{ type: "exact", extract: "(?i)answer: (\\w+)" }, "B", ["answer: A. No, Answer: B."], ["B", "Answer: C"]],
  [
    "numeric",
    "1,000",
    [
      "1000",
      "3 + 997 = $1,000.00.",
      "\\boxed{1{,}000} in 2 days",
      "#### 1e3\n",
      "#### 1000\n2 more",
      "900-1000",
      "#### 1. Plan\n1000",
    ],
    ["1,0000", "1000 or 2", "-1000", "-$1000", "1.000", "none"],
  ],
  ["numeric", "0", ["0", "0.0", "-0"], ["", " ", "0/0"]],
  ["numeric", "-0.75", ["x = −3/4", "-.75", "\\boxed{-\\frac{3}{4}}"], ["0.75", "-0.7501"]],
  ["numeric", "12345678901234567890", ["12,345,678,901,234,567,890"], ["12345678901234567891"]],
  [{ type: "numeric", tolerance: 0.01 }, "3.14", ["3.15", "3.13"], ["3.151"]],
  ["regex", "^colou?r$", ["color\n"], ["colors"]],
  [{ type: "regex", pattern: "\\d{3}" }, "", ["a 123"], ["12"]],
  [
    "json",
    { a: [1, "2"], b: null },
    ['{"b": null, "a": [1.0, "2"]}', 'So:\n```json\n{"a":[1,"2"],"b":null}\n```'],
    ['{"a":[1,2],"b":null}', '{"a":[1,"2"]}', "{"],
  ],
  ["gaia", "0", ["0", "$0.0", "FINAL ANSWER: 0%"], ["", "0x0", "0 m"]],
  ["gaia", "1000", ["1,000", "Well.\nFINAL ANSWER: 1e3"], ["1000 people"]],
  ["gaia", "St. Louis; 2.0", ["st.louis, $2"], ["St Louis, 2", "2, St. Louis", "St. Louis"]],
  ["gaia", "Sea-gull", ["sea gull."], ["the seagull"]],
])("%j with the answer %j", async (verifier, answer, right, wrong) => {
  const session = await start(await withAnswer(verifier, answer));
  for (const reply of right)
    expect(await session.verify(reply), reply).toMatchObject({ reward: 1, success: true });
  for (const reply of [...wrong, null])
    expect(await session.verify(reply), reply).toMatchObject({ reward: 0, success: false });
});

test("a number matches itself as people write it, and not its neighbour", () => {
  fc.assert(
    fc.property(fc.integer({ min: -1e12, max: 1e12 }), (cents) => {
      const reply = `After 3 steps it is ${(cents / 100).toLocaleString("en", { style: "currency", currency: "USD" })}.`;
      expect([cents, cents + 1].map((n) => numeric.matches(reply, String(n / 100), {}))).toEqual([
        true,
        false,
      ]);
    }),
    { seed: 1 },
  );
});

test.each([
  ["numeric", "1,5", /line 1: the answer "1,5" is not a number/],
  ["json", "{a: 1}", /line 1: the answer is not JSON/],
  ["regex", "(", /line 1: the answer is no pattern/],
])("%s refuses the answer %s when the tasks load", async (verifier, answer, message) => {
  await expect(withAnswer(verifier, answer)).rejects.toThrow(message);
});

test("a weighted sum of a match, a function and a command", async () => {
  vi.stubEnv("OUR_API_KEY", "ours");
  const files = {
    "short.ts": `export default (reply: string, task: { maxWords: number }) => reply.split(" ").length <= task.maxWords;`,
    "judge.sh": `grep -q '"answer":"7"' && test -z "$OUR_API_KEY" && echo thinking && echo '{"reward": 0.5, "feedback": "so-so"}'`,
  };
  const verifier = [
    { type: "numeric", weight: 2 },
    { module: "short.ts" },
    { command: ["sh", "./judge.sh"] },
  ];
  const session = await start(await withAnswer(verifier, 7, files));
  expect(await session.verify("it is 7")).toEqual({
    reward: 2.5 / 4,
    success: false,
    feedback: "numeric: 1; module: 0; command: 0.5 (so-so)",
    expected: "7",
  });
  expect((await session.verify("8")).reward).toBe(1.5 / 4);
});

test.each([
  [{ command: ["sh", "-c", "echo 1; echo broken >&2; exit 1"] }, /ended with code 1. broken/],
  [{ command: ["sh", "-c", "true"] }, /The verifier gave ''/],
  [["exact", { command: ["echo", "1.5"] }], /The verifier gave 1.5/],
  [{ command: ["./missing"] }, /ENOENT/],
  [{ module: "throws.ts" }, /broken/],
  [{ module: "forgets.ts" }, /The verifier gave undefined/],
])("a verifier that fails gives no reward, and the check says why (%#)", async (verifier, message) => {
  const files = {
    "throws.ts": "export default () => { throw new Error('broken') }",
    "forgets.ts": "export default () => {}",
  };
  await expect(checkEnvironment(await withAnswer(verifier, "a", files))).rejects.toThrow(message);
});

test("a command's time limit ends what it started", async () => {
  const pid = join(scratch(), "pid");
  const command = ["sh", "-c", 'sleep 100 & echo $! > "$0"; wait', pid];
  const session = await start(await withAnswer({ command }, "a", {}, { timeout: 1 }));
  await expect(session.verify("a")).rejects.toThrow(/ran for more than 1 s/);
  await expect.poll(() => isAlive(Number(readFileSync(pid, "utf8")))).toBe(false);
});

test("a pattern that backtracks without end is an error", async () => {
  const session = await start(await withAnswer("regex", "^(a+)+$"));
  await expect(session.verify(`${"a".repeat(100)}!`)).rejects.toThrow(/took more than 2 s/);
});

test.each([
  ["verifier: exakt", /line 4: tasks.verifier: give one of exact, numeric/],
  ["verifier:\n    - exact\n    - { type: numeric, tolerance: -1 }", /line 6: tasks.verifier.1.tolerance/],
  ["mcp:\n    command: [a]\n    urls: b", /line 6: tasks.mcp: unknown key "urls"/],
])("a mistake in the config has its line (%#)", async (text, message) => {
  const path = write(scratch(), "coevo.yaml", `harness: h\ntasks:\n  file: t.csv\n  ${text}`);
  await expect(loadConfig(path)).rejects.toThrow(message);
});
