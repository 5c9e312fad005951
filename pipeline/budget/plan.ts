/** What a budget will allow, judged before anything is spent. */
import { InputError } from "../../core/errors.ts";
import { meanOf } from "../../harness/gate/paired-test.ts";
import { type Environment, type Task, tasksOf } from "../../tasks/environment.ts";
import { type Config, evolves } from "../config.ts";
import { MEASURES, SCOPES, type Spend, sumOf } from "./caps.ts";
import { costOf, endpointsOf } from "./prices.ts";

/** No tokenizer packs text as tightly as this. */
const CHARACTERS_PER_TOKEN = 8;

/** For cycle 0 and for a later one: one call per episode with a one-token reply, and no evolution or gate. */
export function leastSpend(config: Config, environment: Environment): { first: Spend; later: Spend } {
  const { price } = endpointsOf(config).policy ?? {};
  function spendOn(tasks: Task[], calls: number): Spend {
    const prompt = Math.floor(
      (calls * meanOf(tasks.map(({ prompt }) => prompt.length))) / CHARACTERS_PER_TOKEN,
    );
    return sumOf({ calls, tokens: prompt + calls, cost: price ? costOf(price, prompt, calls) : 0 });
  }
  const [train, test] = [tasksOf(environment, "train"), tasksOf(environment, "test")];
  const first = spendOn(test, test.length);
  const collect = spendOn(train, Math.min(config.collect.tasks, train.length) * config.collect.samples);
  return { first, later: config.measure.every === 1 ? sumOf(first, collect) : collect };
}

/** Refuses a cap on money that could not be kept, and any cap under which cycle 1 could not finish. */
export function checkBudget(config: Config, environment: Environment): void {
  const { first, later } = leastSpend(config, environment);
  const cycles = config.cycles === 0 ? [first] : [first, later];
  const unpriced = Object.entries(endpointsOf(config)).find(
    ([role, endpoint]) => endpoint && !endpoint.price && (role !== "meta" || evolves(config)),
  )?.[0];
  for (const scope of SCOPES) {
    if (unpriced && config.budget[scope].cost) {
      const key = { policy: "policy", meta: "evolve.agent" }[unpriced] ?? `models.${unpriced}`;
      throw new InputError(
        `budget.${scope}.cost: ${key} has no price. Give it one per million tokens, like price: {input: 0.4, output: 1.6}.`,
      );
    }
    for (const measure of MEASURES) {
      const cap = config.budget[scope][measure] ?? Number.POSITIVE_INFINITY;
      const least =
        scope === "cycle" ? Math.max(...cycles.map((spend) => spend[measure])) : sumOf(...cycles)[measure];
      if (cap >= least) continue;
      const work =
        scope === "cycle" ? "a cycle needs" : `the campaign needs, to the end of cycle ${cycles.length - 1},`;
      throw new InputError(
        `budget.${scope}.${measure}: ${cap} allows no real work: ${work} at least ${Number(least.toPrecision(9))}. Raise it, or lower collect.tasks or collect.samples.`,
      );
    }
  }
}
