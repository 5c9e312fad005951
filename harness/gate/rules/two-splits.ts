/** Self-Harness's rule: neither the held-in nor the held-out score falls, and one rises. */
import { meanOf } from "../paired-test.ts";
import { describeGain, gains, type Rule, slotsOf } from "../trial.ts";

export const twoSplits: Rule = async (arena, trials, batch) => {
  const twins = await arena.hold(slotsOf(arena.validation, 1));
  for (const trial of trials) {
    const heldIn = await trial.run(batch.filter(({ sample }) => sample === 0));
    trial.pairs.push(...(await trial.run(twins)));
    const changes = [heldIn, trial.pairs].map((pairs) => meanOf(gains(pairs, arena.span)));
    const reason = `${describeGain(heldIn, arena.span, "train")} and ${describeGain(trial.pairs, arena.span)}`;
    if (Math.min(...changes) > -1e-9 && Math.max(...changes) > 1e-9) return trial.pass(`it scored ${reason}`);
    trial.fail(`it scored ${reason}`);
  }
};
