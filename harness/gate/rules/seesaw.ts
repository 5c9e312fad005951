/** HarnessX's rule as published: no task that the incumbent solves in two tries may fail in two. */
import { byTask, type Pair, type Rule, slotsOf } from "../trial.ts";

export const seesaw: Rule = async (arena, trials) => {
  const twins = await arena.hold(slotsOf(arena.validation, 2));
  for (const trial of trials) {
    trial.pairs.push(...(await trial.run(twins)));
    const solves = (task: Pair[], side: keyof Pair): boolean => task.some((pair) => pair[side].success);
    const broken = byTask(trial.pairs).filter((task) => solves(task, "theirs") && !solves(task, "ours"));
    if (broken.length === 0) return trial.pass("no solved validation task regressed");
    trial.fail(`${broken.length} solved validation tasks regressed`);
  }
};
