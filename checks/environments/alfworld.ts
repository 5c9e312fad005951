/** Real ALFWorld games, played through the bridge with the plans of the package's expert. Usage: PYTHON GAMES */
import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { formatCall } from "../../harness/protocol.ts";
import { expectAll, load, play } from "./play.ts";

const [python, games] = process.argv.slice(2);
const environment = await load({ command: [python, "-m", "coevo_alfworld", resolve(games)], processes: 2 });
const { tasks } = environment;
assert.equal(tasks.length, 24);
const files = tasks.map(({ id }) => join(games, id, "game.tw-pddl"));
const experts = [files.slice(0, 12), files.slice(12)].map((half) =>
  execa(python, ["checks/environments/alfworld_expert.py", ...half]),
);
const printed = (await Promise.all(experts)).map(({ stdout }) => stdout).join("\n");
const plans: string[][] = printed
  .split("\n")
  .map((line) => JSON.parse(line).map((command: string) => formatCall("act", { command })));

expectAll("ALFWorld, the expert", await play(environment, (task) => plans[tasks.indexOf(task)]), 1);
const few = tasks.filter((_, i) => i % 6 === 0);
const short = await play(environment, (task) => plans[tasks.indexOf(task)].slice(0, -1), few);
expectAll("ALFWorld, the expert less its last step", short, 0);
await environment.close?.();
