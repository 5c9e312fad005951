import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { scratch, write } from "../buffer/setup.ts";
import { KEY } from "../providers/server.ts";
import { everything, MARKER, MEMORY, world } from "./world.ts";

const GOOD = `mkdir -p harness/memory; echo 'Use plain digits.' > harness/memory/digits.md
echo '${JSON.stringify(JSON.parse(MEMORY).manifest)}' > manifest.json`;

/** A campaign whose Evolver is a shell script. `$1` is a file in which it may leave a record. */
async function commanded(script: string, command = {}, evolve = {}) {
  const folder = scratch();
  const run = ["sh", write(folder, "agent.sh", script), join(folder, "record")];
  const it = await world({}, { evolve: { agent: undefined, command: { run, ...command }, ...evolve } });
  return { ...it, record: () => readFileSync(run[2], "utf8") };
}

test("a command is handed train evidence and a harness, and what it returns ships", async () => {
  const { run, record } = await commanded(
    `{ cat; env; find . -type f; cat evidence/*.md evidence/*/* harness/*; } > "$1"\n${GOOD}`,
  );
  expect((await run())[1]).toMatchObject({
    testSuccess: 1,
    harnessNote: expect.stringMatching(/^shipped memory\/digits/),
  });
  for (const part of ["You are the Evolver", "evidence/raw/t00-1.json", "Multiply 101", "harness/system.md"])
    expect(record()).toContain(part);
  for (const secret of [MARKER, KEY, "campaign"]) expect(record()).not.toContain(secret);
});

test("what a command returns passes the same checks", async () => {
  const cases: [string, RegExp][] = [
    ["echo x > notes.txt", /writes outside the harness: "notes.txt"/],
    ["echo x >> evidence/overview.md", /writes outside the harness: "evidence\/overview.md"/],
    ['ln -s "$0" harness/memory/link.md', /link.md" is a link/],
    ["echo x > harness/verifier.py", /writes outside the harness: "verifier.py"/],
    ["echo More. >> harness/system.md", /but it changes memory\/digits.md, system.md/],
    ["rm -r harness/memory", /unchanged/],
    ["rm manifest.json", /wrote no manifest.json/],
    ['echo "$TEST_KEY" >> harness/memory/digits.md', /holds the value of a key/],
  ];
  const branches = cases.map(([line], i) => `grep -q "Write edit ${i + 1} of" TASK.md && ${line}`);
  const it = await commanded(
    [GOOD, ...branches, "true"].join("\n"),
    { env: ["TEST_KEY"] },
    { candidates: cases.length },
  );
  await it.run();
  const reasons = (await it.log()).map(({ reason }) => reason);
  for (const [, reason] of cases) expect(reasons).toContainEqual(expect.stringMatching(reason));
  expect(await everything(it)).not.toContain(KEY);
});

test("its time limit ends its whole process tree", async () => {
  const { run, log, record } = await commanded(
    `sh -c 'trap "" TERM; echo $$ >> "$0"; while :; do sleep 1; done' "$1" & wait`,
    { timeout: 0.5 },
  );
  await run();
  expect(await log()).toMatchObject([{ reason: "the command was stopped after 0.5 s" }]);
  const pids = record().trim().split("\n").map(Number);
  await vi.waitFor(() => {
    for (const pid of pids) expect(() => process.kill(pid, 0)).toThrow();
  }, 20_000);
});

test("a command that is missing fails before any rollout, and one that breaks stops the run", async () => {
  const missing = await commanded("", { run: ["no-such-agent"] });
  await expect(missing.run()).rejects.toThrow("evolve.command: there is no program no-such-agent.");
  expect(missing.policy.requests).toEqual([]);
  await expect((await commanded("echo not logged in >&2; exit 3")).run()).rejects.toThrow(
    /exit 3\): not logged in/,
  );
});
