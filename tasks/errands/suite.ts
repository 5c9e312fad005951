/** The bundled suite: seeded multi-turn tool tasks in two families and three levels. */
import { hashOf, randomOf } from "../../core/random.ts";
import { SPLITS, type Split } from "../../core/types.ts";
import type { Environment, Session, Task } from "../environment.ts";
import type { Family, Level } from "./family.ts";
import { lookup } from "./lookup.ts";
import { shop } from "./shop.ts";

const FAMILIES: [string, Family][] = Object.entries({ shop, lookup });
/** Half the tasks are easy, a third middling, a sixth hard. */
const LEVELS: Level[] = [1, 2, 1, 3, 1, 2];

/** The rarest kind of task has 624 prompts and is a quarter of the suite. */
export const MAX_ERRANDS = 2000;

/** No prompt stands twice, so the splits are disjoint. Ids read `family-level-number`. */
export function errands(options: { seed: number } & Record<Split, number>): Environment {
  const tasks: Task[] = [];
  const starts = new Map<string, () => Session>();
  for (const split of SPLITS.toReversed()) {
    const random = randomOf("errands", options.seed, split);
    for (let i = 0; i < options[split]; ) {
      const [name, family] = FAMILIES[i % FAMILIES.length];
      const level = LEVELS[Math.floor(i / FAMILIES.length) % LEVELS.length];
      const { prompt, start } = family(random, level);
      if (starts.has(prompt)) continue;
      starts.set(prompt, start);
      tasks.push({ id: `${name}-${level}-${tasks.length}`, prompt, split });
      i++;
    }
  }
  return {
    // A task's world is drawn after those before it, which the seed and its id fix.
    tasks: tasks.map((task) => ({ ...task, version: `seed ${options.seed}` })),
    fingerprint: hashOf(tasks),
    start: ({ prompt }) => (starts.get(prompt) as () => Session)(),
  };
}
