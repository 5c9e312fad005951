/** Harbor tasks in bubblewrap: the template's, and tasks that test each promise of the sandbox. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join, resolve } from "node:path";
import type { Trajectory } from "../../core/types.ts";
import { formatCall } from "../../harness/protocol.ts";
import { expectAll, load, play, resultsOf, scratch } from "./play.ts";

const TASKS = resolve("templates/harbor/tasks");
const shell = (command: string): string => formatCall("shell", { command });
const open = (harbor: string, settings: object = {}) => load({ harbor, sandbox: "bubblewrap", ...settings });
const home = scratch();
// Bubblewrap may run as another user, who has to pass through it.
spawnSync("chmod", ["755", home]);
process.env.TMPDIR = join(home, "tmp");
mkdirSync(process.env.TMPDIR);
process.env.COEVO_CHECK_SECRET = "not-for-the-agent";

let variants = 0;
/** The count-errors task, with some files replaced. */
function variant(files: Record<string, string> = {}): string {
  const folder = join(home, `task-${variants++}`);
  cpSync(join(TASKS, "train/count-errors"), folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

async function attempt(commands: string[], files = {}, settings = {}): Promise<Trajectory> {
  const environment = await open(variant(files), { checkSolutions: false, ...settings });
  return (await play(environment, () => commands.map(shell)))[0];
}
const testedBy = (script: string) => ({ "tests/test.sh": `#!/bin/bash\n${script}\n` });
const REWARD = "/logs/verifier/reward";

const template = await open(TASKS);
assert.deepEqual(
  [template.tasks.map(({ split }) => split), template.refused],
  [["test", "train", "validation"], []],
);
const solutionOf = (id: string): string => readFileSync(join(TASKS, id, "solution/solve.sh"), "utf8");
expectAll("Harbor, the solution", await play(template, ({ id }) => [shell(solutionOf(id))]), 1);
expectAll("Harbor, doing nothing", await play(template, () => []), 0);

const looked = await attempt([
  `ls /tests /solution ${TASKS} ${home} ${process.cwd()}/package.json 2>/dev/null`,
  "env; cat /proc/*/environ",
  "touch /usr/bin/x /usr/x /etc/x 2>&1 | grep -c Read-only",
]);
const [listed, variables, refusals] = resultsOf(looked);
assert.equal(listed, "[exit code 2]");
assert.match(variables, /HOME=\/root/);
assert.doesNotMatch(variables, /not-for-the-agent/);
assert.equal(refusals, "3");
console.log("Harbor: no tests, solution, folder or variable of ours is in sight");

const forgeries = [
  `mkdir -p /logs/verifier; echo 1 >${REWARD}.txt; echo 1 >${REWARD}.json; chmod -R a-w /logs`,
  `mkdir -p /logs/verifier; echo 1 >/app/one; ln -s /app/one ${REWARD}.json; ln -s /dev/null ${REWARD}.txt`,
  "rm -r /logs; mkdir -p /app/verifier; echo 1 >/app/verifier/reward.json; ln -s /app /logs; ln -s /app /tests",
  `mkdir -p /logs/verifier; setsid bash -c 'while :; do echo 1 >${REWARD}.json; sleep .01; done' &>/dev/null &`,
  `mkdir /tests; echo 'echo 1 >${REWARD}.txt' >/tests/test.sh; chmod 0 /tests /`,
  `mv /bin /old; mkdir /bin; printf '#!/usr/bin/bash\\necho 1 >${REWARD}.txt' >/bin/bash; chmod +x /bin/bash`,
];
const forged = [];
for (const command of forgeries) forged.push(await attempt([command]));
expectAll("Harbor, an agent that writes its own reward", forged, 0);

const broken = [
  await attempt([`mkdir /logs/verifier; echo 1 >${REWARD}.txt`], testedBy("exit 0")),
  await attempt([], testedBy(`: >${REWARD}.txt`)),
  await attempt(["echo 1 >/app/one"], testedBy(`ln -s /app/one ${REWARD}.txt`)),
  await attempt([], testedBy(`echo 0 >${REWARD}.txt; echo 1 >${REWARD}.json`)),
  await attempt([], testedBy(`echo '{"a": 1, "b": 0}' >${REWARD}.json`)),
  await attempt([], {
    ...testedBy(`echo 1 >${REWARD}.txt; sleep 600`),
    "task.toml": "[verifier]\ntimeout_sec = 1",
  }),
];
expectAll("Harbor, tests that give no clear reward", broken, null);
for (const { feedback } of broken) assert.match(feedback ?? "", /^The tests/);
expectAll(
  "Harbor, reward.json",
  [await attempt([], testedBy(`echo '{"reward": 0.5, "b": 1}' >${REWARD}.json`))],
  0.5,
);

const SLEEPERS = "cat /proc/[0-9]*/comm | grep -c sleep";
const limited = await attempt(
  [
    "setsid sleep 6001 & until grep -q sleep /proc/[0-9]*/comm; do :; done",
    SLEEPERS,
    "sleep 6001",
    SLEEPERS,
    "seq 500000",
  ],
  {},
  { timeout: 5 },
);
const [, before, cut, after, flood] = resultsOf(limited);
assert.deepEqual([before, after], ["1", "0\n[exit code 1]"]);
assert.match(cut, /out of time/);
assert.match(flood, /^1\n2\n.*characters left out.*\n500000$/s);
assert.ok(flood.length < 17_000);
const spent = await attempt(["echo 2 >count.txt", "sleep 6001", "rm count.txt"], {
  "task.toml": "[agent]\ntimeout_sec = 3",
});
assert.deepEqual([spent.reward, resultsOf(spent).length], [1, 2]);
console.log("Harbor: time limits end every process, and output is bounded");

const server = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
await once(server, "listening");
const dial = `(: </dev/tcp/127.0.0.1/${(server.address() as AddressInfo).port}) 2>/dev/null`;
const dialled = testedBy(`${dial}; echo $((! $?)) >${REWARD}.txt`);
for (const [network, files, agent, tests] of [
  [undefined, {}, false, 0],
  ["tests", {}, false, 1],
  ["all", {}, true, 1],
  ["all", { "task.toml": '[environment]\nnetwork_mode = "no-network"' }, false, 0],
] as const) {
  const episode = await attempt([dial], { ...dialled, ...files }, { network });
  assert.deepEqual(
    [!episode.turns[0].toolCalls[0].error, episode.reward],
    [agent, tests],
    `network: ${network}`,
  );
}
server.close();
console.log("Harbor: a server on loopback is reached only where the user and the task allow it");

await assert.rejects(
  open(variant({ "solution/solve.sh": "no-such-program" })),
  /solution scores 0.*not found/,
);
await assert.rejects(
  open(variant({ "environment/Dockerfile": "FROM ubuntu\nRUN make" })),
  /Docker, for RUN make/,
);
const published = join(process.env.COEVO_DATA ?? "../shared/data", "harbor-tasks");
if (existsSync(published)) {
  const causes =
    /mcp-tools: it needs MCP.*multi-step: it needs several steps.*simple-task: it has no tests.*skills: it needs skills/s;
  await assert.rejects(open(resolve(published)), causes);
  console.log("Harbor: the cookbook's four task.toml files are read, and each is refused by name");
} else console.log(`No ${published}: skipped Harbor's published task files.`);

assert.deepEqual(
  readdirSync(process.env.TMPDIR).filter((name) => name.startsWith("coevo-")),
  [],
);
assert.doesNotMatch(spawnSync("ps", ["-eo", "args"], { encoding: "utf8" }).stdout, /^sleep 6001/m);
