/** reasoning-gym through the bridge, with answers worked out here. Usage: PYTHON */
import type { Task } from "../../tasks/environment.ts";
import { expectAll, load, play } from "./play.ts";

const generators = ["products max_terms=2 max_digits=3", "spell_backward"];
const command = [process.argv[2], "-m", "coevo_reasoning_gym", ...generators, "--size=15", "--seed=101"];
const environment = await load({ command, processes: 2 });

function answerOf({ prompt }: Task): string {
  const [, a, b] = /(\d+) \* (\d+)/.exec(prompt) ?? [];
  return a ? `${Number(a) * Number(b)}` : [...prompt.slice(prompt.lastIndexOf(" ") + 1)].reverse().join("");
}

const tagged = (task: Task): string[] => [`I think it is <answer>${answerOf(task)}</answer>`];
expectAll("reasoning-gym, the right answer", await play(environment, (task) => [answerOf(task)]), 1);
expectAll("reasoning-gym, the same in answer tags", await play(environment, tagged), 1);
expectAll("reasoning-gym, a wrong answer", await play(environment, () => ["?"]), 0);
await environment.close?.();
