/**
 * Whole campaigns on simulated worlds: every rule, and the gepa package, gets the same proposals in the
 * same order, tries again those that it left undecided, and stops when they or its budget of model calls run out.
 *
 *   PYTHON=python-with-gepa tsx bench/gate/campaigns.ts [SEEDS=20] [FIRST_SEED=0]
 */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { randomOf } from "../../core/random.ts";
import type { Trajectory } from "../../core/types.ts";
import { OUTRUN } from "../../harness/gate/gate.ts";
import { meanOf } from "../../harness/gate/paired-test.ts";
import { changeBetween } from "../../harness/gate/rules/ship-then-roll-back.ts";
import type { GateSettings } from "../../harness/gate/settings.ts";
import { renderTable } from "../../pipeline/cli/table.ts";
import { BATCH, drawEdit, type Edit, SIZES, World } from "./world.ts";

const [count = 20, firstSeed = 0] = process.argv.slice(2).map(Number);
const seeds = Array.from({ length: count }, (_, i) => firstSeed + i);
const PROPOSALS = 48;
const BUDGETS = [2000, 4000, 8000];
const METHODS: Record<string, Partial<GateSettings>> = {
  paired: { rule: "paired" },
  "paired, lenient": { rule: "paired", alpha: 0.5, cycleAlpha: 1, repeats: 1, beta: 0.3 },
  seesaw: { rule: "seesaw" },
  "two-splits": { rule: "two-splits" },
  "ship-then-roll-back": { rule: "ship-then-roll-back" },
};

interface Result {
  edits: Edit[];
  reported: number;
  calls: number;
}

function proposalsOf(seed: number): Edit[] {
  const random = randomOf("proposals", seed);
  return Array.from({ length: PROPOSALS }, (_, i) => drawEdit(`e${i}`, random));
}

const scoreOf = (episodes: Trajectory[]): number => meanOf(episodes.map(({ reward }) => reward as number));

/** A cycle that has begun within the budget ends, as gepa's iterations do. */
async function campaign(settings: Partial<GateSettings>, seed: number, budget: number): Promise<Result> {
  const { rule } = settings;
  const world = new World(seed, settings);
  const waiting = proposalsOf(seed);
  const edits: Edit[] = [];
  let [before, unchecked, reported] = [[] as Trajectory[], false, Number.NaN];
  for (let cycle = 1; (waiting.length > 0 || unchecked) && world.calls < budget; cycle++) {
    const batch = await world.run(edits, "train", cycle, BATCH);
    const undo: boolean = unchecked && changeBetween(before, batch) < 0;
    if (undo) edits.pop();
    else if (rule === "ship-then-roll-back" || edits.length === 0) reported = scoreOf(batch);
    // The rule that ships unchecked would never look at a second candidate, so it gets them one by one.
    const tried: Edit[] = undo ? [] : waiting.splice(0, rule === "ship-then-roll-back" ? 1 : 4);
    const rulings = await world.gate(edits, tried, cycle, batch);
    const winner = rulings.findIndex(({ decision }) => decision.shipped);
    [before, unchecked] = [batch, winner >= 0 && rule === "ship-then-roll-back"];
    if (winner < 0) continue;
    edits.push(tried[winner]);
    waiting.unshift(...tried.filter((_, i) => rulings[i].decision.reason === OUTRUN));
    const pairs: [string, string][] = JSON.parse(rulings[winner].decision.pairIds);
    if (pairs.length > 0) reported = scoreOf(pairs.map(([id]) => world.stored.get(id) as Trajectory));
  }
  const { calls } = world;
  // coevo reports the sealed test split. The others report, as their papers do, the tasks they selected on.
  if (rule === "paired") reported = scoreOf(await world.run(edits, "test", 0, SIZES.test));
  return { edits, reported, calls };
}

function gepaCampaigns(budget: number): Result[] {
  const runs = seeds.map((seed) => {
    const [world, edits] = [new World(seed), proposalsOf(seed)];
    const [train, validation] = ["train", "validation"].map((split) =>
      world.tasks
        .filter((task) => task.split === split)
        .map(({ id }) => ({
          rate: world.rate(id, []),
          edits: edits.map((edit) => [0, 1].map((rate) => world.after(rate, id, edit))),
        })),
    );
    return { seed, budget, proposals: PROPOSALS, train, validation };
  });
  const script = join(import.meta.dirname, "gepa_peer.py");
  const output = execFileSync(process.env.PYTHON ?? "python3", [script], {
    input: JSON.stringify(runs),
    encoding: "utf8",
  });
  const results: (Omit<Result, "edits"> & { edits: number[] })[] = JSON.parse(output);
  return results.map((result, i) => ({
    ...result,
    edits: result.edits.map((edit) => proposalsOf(seeds[i])[edit]),
  }));
}

function rowOf(method: string, budget: number, results: Result[]): Record<string, unknown> {
  const truths = results.map(({ edits }, i) => {
    const world = new World(seeds[i]);
    return meanOf(world.tasks.filter(({ split }) => split === "test").map(({ id }) => world.rate(id, edits)));
  });
  const errors = results.map(({ reported }, i) => reported - truths[i]);
  const points = (share: number): string => (100 * share).toFixed(1);
  const standardError =
    Math.hypot(...truths.map((truth) => truth - meanOf(truths))) / Math.sqrt(count * (count - 1));
  return {
    budget,
    method,
    calls: Math.round(meanOf(results.map(({ calls }) => calls))),
    "true score": `${points(meanOf(truths))} ± ${points(standardError)}`,
    "reported less true": points(meanOf(errors)),
    "absolute error": points(meanOf(errors.map(Math.abs))),
  };
}

const rows: Record<string, unknown>[] = [];
for (const budget of BUDGETS) {
  for (const [method, settings] of Object.entries(METHODS)) {
    const results: Result[] = [];
    for (const seed of seeds) results.push(await campaign(settings, seed, budget));
    rows.push(rowOf(method, budget, results));
  }
  rows.push(rowOf("gepa", budget, gepaCampaigns(budget)));
}
console.log(renderTable(rows));
