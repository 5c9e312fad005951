/**
 * Prints, for maths.py, random batches with what coevo computes for them: advantages from the SQL view,
 * and the loss with its gradient by each log-prob, for every combination of options.
 */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as tf from "@tensorflow/tfjs-core";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { randomOf } from "../../core/random.ts";
import { advantagesView, DEFAULT_ADVANTAGES } from "../../grpo/advantages.ts";
import { clippedLoss, fixedOf } from "../../grpo/loss.ts";
import { TrainSettings } from "../../grpo/settings.ts";
import { evaluate } from "../../models/onnx/evaluate.ts";
import { trajectoryOf } from "../../tests/buffer/samples.ts";

const OPTIONS = (["token", "sequence"] as const).flatMap((ratio) =>
  (["token", "episode"] as const).flatMap((average) =>
    [{}, { clipHigh: 0.28 }, { kl: 0.1 }].map((extra) =>
      TrainSettings.parse({ ratio, average, entropy: 0, ...extra }),
    ),
  ),
);

const cases: object[] = [];
for (const [seed, scale] of (["std", "none", "std", "none"] as const).entries()) {
  const random = randomOf("maths", seed);
  const trajectories = [2, 3, 5, 8].flatMap((size, task) =>
    Array.from({ length: size }, (_, i) =>
      trajectoryOf(`${task}-${i}`, { taskId: `${task}`, reward: random() }),
    ),
  );
  const dir = await mkdtemp(join(tmpdir(), "coevo-maths-"));
  const buffer = await ReplayBuffer.open(dir, { create: true });
  await buffer.append(trajectories);
  const found = await buffer.query<{ advantage: number }>(
    `FROM (${advantagesView({ ...DEFAULT_ADVANTAGES, scale })}) ORDER BY trajectory_id`,
  );
  await buffer.close();
  await rm(dir, { recursive: true });

  const episodes = trajectories.map((trajectory, i) => {
    const now = Array.from({ length: 1 + Math.floor(12 * random()) }, () => Math.fround(-1 - 2 * random()));
    const drift = 0.7 * (random() - 0.5);
    const near = (): number[] => now.map((value) => Math.fround(value + drift + 0.8 * (random() - 0.5)));
    return { trajectory, advantage: found[i].advantage, now, old: near(), base: near() };
  });
  const terms = episodes.flatMap((episode) =>
    episode.old.map((behaviourLogprob) => ({ episode, behaviourLogprob })),
  );
  const [now, base] = (["now", "base"] as const).map((key) => episodes.flatMap((episode) => episode[key]));
  for (const settings of OPTIONS) {
    const fixed = fixedOf(terms, settings, { now: settings.ratio === "sequence" ? now : undefined, base });
    const [[loss], gradient] = await evaluate("cpu", () => {
      const lossOf = (logprobs: tf.Tensor): tf.Scalar =>
        clippedLoss({ logprobs, entropies: tf.zeros([now.length]) }, fixed, settings);
      const { value, grad } = tf.valueAndGrad(lossOf)(tf.tensor(now));
      return [value, grad];
    });
    const rows = episodes.map(({ trajectory: { taskId, reward }, ...rest }) => ({
      group: taskId,
      reward,
      ...rest,
    }));
    cases.push({ settings: { ...settings, scale }, rows, loss, gradient: [...gradient] });
  }
}
process.stdout.write(JSON.stringify(cases));
