/**
 * How often the gate ships each kind of edit, and what a candidate costs.
 *
 *   tsx bench/gate/rates.ts [CANDIDATES=500] [FIRST_SEED=0] [--curve]
 */
import { parseArgs } from "node:util";
import { randomOf } from "../../core/random.ts";
import type { GateSettings } from "../../harness/gate/settings.ts";
import { renderTable } from "../../pipeline/cli/table.ts";
import { BATCH, drawEdit, type Edit, editOf, World } from "./world.ts";

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { curve: { type: "boolean" } },
});
const [count = 500, firstSeed = 0] = positionals.map(Number);

const CASES: Record<string, Edit> = {
  "no effect": editOf("e", 0),
  "helps half the tasks, hurts half": { ...editOf("e", 30), mixed: true },
  "-5 points": editOf("e", -5),
  "+8 points": editOf("e", 8),
  "+8, fires in a third of episodes": editOf("e", 8, "episodes"),
  "+8, fires on a third of tasks": editOf("e", 8, "tasks"),
};

/** Each candidate alone, in a world of its own, so it pays for all of the incumbent's rollouts. */
async function alone(
  edit: Edit,
  settings: Partial<GateSettings>,
): Promise<{ shipped: string; calls: number }> {
  let [shipped, calls] = [0, 0];
  for (let seed = firstSeed; seed < firstSeed + count; seed++) {
    const world = new World(seed, settings);
    const [{ decision }] = await world.gate([], [edit], 1, await world.run([], "train", 1, BATCH));
    shipped += Number(decision.shipped);
    calls += world.calls - BATCH;
  }
  return { shipped: `${((100 * shipped) / count).toFixed(1)}%`, calls: Math.round(calls / count) };
}

/** Calls per candidate of the mix. The incumbent stays, as in a campaign, until something ships. */
async function mixCost(perCycle: number, settings: Partial<GateSettings>): Promise<number> {
  const random = randomOf("mix", firstSeed);
  const cycles = Math.ceil((2 * count) / perCycle);
  let world = new World(firstSeed, settings);
  let calls = 0;
  for (let cycle = 1; cycle <= cycles; cycle++) {
    const batch = await world.run([], "train", cycle, BATCH);
    const before = world.calls;
    const edits = Array.from({ length: perCycle }, (_, i) => drawEdit(`e${cycle}-${i}`, random));
    const rulings = await world.gate([], edits, cycle, batch);
    calls += world.calls - before;
    if (rulings.some(({ decision }) => decision.shipped)) world = new World(firstSeed + cycle, settings);
  }
  return Math.round(calls / cycles / perCycle);
}

const rows: Record<string, unknown>[] = [];
if (values.curve) {
  for (const [repeats, beta] of [
    [1, 0.3],
    [2, 0.3],
    [3, 0.2],
    [4, 0.1],
    [6, 0.03],
  ]) {
    const settings = { repeats, beta };
    const { shipped } = await alone(CASES["+8 points"], settings);
    rows.push({
      ...settings,
      "+8 ships": shipped,
      "calls per candidate of the mix": await mixCost(4, settings),
    });
  }
  console.log(renderTable(rows));
} else {
  for (const [edit, value] of Object.entries(CASES)) rows.push({ edit, ...(await alone(value, {})) });
  console.log(renderTable(rows));
  for (const perCycle of [4, 3, 1]) {
    console.log(
      `the mix, ${perCycle} a cycle: ${await mixCost(perCycle, {})} calls per candidate; two runs of each task are 200`,
    );
  }
}
