/** Two servers on the openenv package: the template's, and one with MCP tools. Usage: LIFT_URL TOOLS_URL */
import assert from "node:assert/strict";
import type { Task } from "../../tasks/environment.ts";
import { expectAll, load, play, resultsOf } from "./play.ts";

const [lift, tools] = process.argv.slice(2);
const numberIn = ({ prompt }: Task): number => Number(/\d+/.exec(prompt)?.[0]);

const floors = await load({ openenv: lift, resets: 20, concurrency: 8 });
expectAll("OpenEnv, the solution", await play(floors, (task) => [`act(floor=${numberIn(task)})`]), 1);
expectAll("OpenEnv, doing nothing", await play(floors, () => []), 0);
expectAll("OpenEnv, a wrong action", await play(floors, () => ["act(floor=0)"]), 0);
const retried = await play(floors, (task) => ['act(floor="top")', `act(floor=${numberIn(task)})`]);
expectAll("OpenEnv, an invalid action and then the solution", retried, 1);
assert.match(resultsOf(retried[0])[0], /floor: Input should be a valid integer/);
await assert.rejects(
  load({ openenv: lift, resets: [{ level: 1 }, { level: 2 }, { level: 3 }], show: ["txt"] }),
  /no txt/,
);

// Three episodes at a time, on a server with room for one.
const doubling = await load({ openenv: tools, resets: 6, show: ["metadata"], concurrency: 3 });
const solved = await play(doubling, (task) => ['submit(number="x")', `submit(number=${2 * numberIn(task)})`]);
expectAll("OpenEnv with MCP tools, the solution", solved, 1);
assert.deepEqual(
  solved[0].turns.map(({ toolCalls }) => toolCalls[0].error),
  [true, false],
);
assert.equal(resultsOf(solved[0])[1], "Noted.");
expectAll("OpenEnv with MCP tools, doing nothing", await play(doubling, () => []), 0);
