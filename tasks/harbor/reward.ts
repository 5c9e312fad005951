/** The reward that the tests wrote. It is read inside their sandbox, so no link can lead to a file of ours. */
import { z } from "zod";
import type { Shell } from "./shell.ts";

const Rewards = z.union([z.number(), z.record(z.string(), z.number())]);
const ABSENT = 3;

/** Of several named rewards, the one called "reward" counts. */
function rewardIn(name: string, text: string): number | undefined {
  if (name.endsWith(".txt")) return /^[\d.eE+-]+$/.test(text) ? Number(text) : undefined;
  try {
    const rewards = Rewards.parse(JSON.parse(text));
    if (typeof rewards === "number") return rewards;
    const values = Object.values(rewards);
    return values.length === 1 ? values[0] : rewards.reward;
  } catch {
    return undefined;
  }
}

/** `said` is the tests' last output, for the message. */
export async function readReward(shell: Shell, said: string): Promise<number> {
  const rewards = new Set<number>();
  for (const name of ["reward.json", "reward.txt"]) {
    const script = `f=/logs/verifier/${name}; [ -e $f ] || exit ${ABSENT}; [ -f $f ] && [ ! -L $f ] && echo "$(<$f)"`;
    const { output, exitCode } = await shell.run(script, 60);
    if (exitCode === ABSENT) continue;
    const reward = exitCode === 0 ? rewardIn(name, output.trim()) : undefined;
    if (!Number.isFinite(reward))
      throw new Error(
        `The tests' ${name} is no plain file with one reward in it. ${output.slice(0, 200)}`.trim(),
      );
    rewards.add(reward as number);
  }
  // Harbor would take the first, but code of the agent's that the tests ran may have added it.
  if (rewards.size > 1) throw new Error("The tests' reward.json and reward.txt disagree.");
  if (rewards.size === 0)
    throw new Error(`The tests wrote no /logs/verifier/reward.txt or reward.json.\n${said}`);
  return [...rewards][0];
}
