/** What every trainer shares: which groups make up each optimiser step, and what an update reports. */
import { randomOf, shuffled } from "../core/random.ts";
import type { UpdateRecord } from "../core/types.ts";
import { type Episode, type Group, spansHarnesses } from "./groups.ts";
import type { TrainSettings } from "./settings.ts";

export type UpdateReport = Omit<
  UpdateRecord,
  "cycle" | "parentVersion" | "modelVersion" | "served" | "reason"
>;

/** The groups of each step, in order. Later epochs hold the same arrays again. */
export function stepsOf(groups: Group[], { groupsPerStep, epochs }: TrainSettings, seed: number): Group[][] {
  const random = randomOf("train", seed);
  const order = shuffled(groups, random);
  const count = Math.ceil(groups.length / groupsPerStep);
  const batches = Array.from({ length: count }, (_, batch) => order.filter((_, i) => i % count === batch));
  return Array.from({ length: epochs }, () => shuffled(batches, random)).flat();
}

/** Its rewards differ, but within no single harness version. */
function signalsOnlyAcross({ episodes }: Group): boolean {
  const first = new Map(episodes.map(({ trajectory }) => [trajectory.harnessVersion, trajectory.reward]));
  return (
    first.size > 1 &&
    episodes.every(({ trajectory }) => trajectory.reward === first.get(trajectory.harnessVersion))
  );
}

/** Sampler and trainer agree to about 1e-4. Beyond this, the recorded ids or masks are not what was sampled. */
const MAX_MISMATCH = 0.05;

/** Watches the log-probs that a trainer saw, step by step. */
export class Health {
  readonly #byAge = new Map<number, { tokens: number; ratios: number }>();
  #steps = 0;
  #loss = 0;
  #terms = 0;
  #clipped = 0;
  #kl = 0;
  readonly #gaps: number[] = [];

  constructor(
    readonly settings: TrainSettings,
    readonly parent: string,
    readonly cycle: number,
  ) {}

  /** One episode of the step under way: each loss token's log-prob less its behaviour log-prob. */
  see({ trajectory, advantage }: Episode, logRatios: number[]): void {
    const { ratio: level, clip, clipHigh = clip } = this.settings;
    const mean = logRatios.reduce((sum, value) => sum + value, 0) / logRatios.length;
    const age = this.cycle - trajectory.cycle;
    const seen = this.#byAge.get(age) ?? { tokens: 0, ratios: 0 };
    this.#byAge.set(age, seen);
    const isFresh =
      this.#steps === 0 && trajectory.modelVersion === this.parent && trajectory.origin !== "import";
    for (const logRatio of logRatios) {
      const ratio = Math.exp(level === "token" ? logRatio : mean);
      this.#clipped += Number(advantage > 0 ? ratio > 1 + clipHigh : advantage < 0 && ratio < 1 - clip);
      this.#kl += Math.expm1(logRatio) - logRatio;
      this.#terms++;
      seen.tokens++;
      seen.ratios += ratio;
      if (isFresh) this.#gaps.push(Math.abs(logRatio));
    }
  }

  /** Throws after the first step if the trainer does not reproduce the sampler. */
  endStep(loss: number): void {
    if (!Number.isFinite(loss)) throw new Error(`The loss of step ${this.#steps + 1} is ${loss}.`);
    this.#loss += loss;
    // A server's 16-bit kernels differ on single tokens, so an outside trainer is judged by the mean gap.
    const mean = this.#gaps.reduce((sum, gap) => sum + gap / this.#gaps.length, 0);
    const gap = this.#steps++ > 0 ? 0 : this.settings.command ? mean : (this.#mismatch() ?? 0);
    if (gap > MAX_MISMATCH) {
      throw new Error(
        `Trainer and sampler differ by ${gap} in log-prob under the same weights (${this.parent}).`,
      );
    }
  }

  #mismatch(): number | null {
    return this.#gaps.length > 0 ? this.#gaps.reduce((a, b) => Math.max(a, b)) : null;
  }

  report(groups: Group[], tokens: number): UpdateReport {
    const per = (sum: number, count: number): number | null => (count > 0 ? sum / count : null);
    const ages = [...this.#byAge].map(([age, seen]) => [age, seen.ratios / seen.tokens]);
    return {
      groups: groups.length,
      crossHarnessGroups: groups.filter(spansHarnesses).length,
      crossOnlyGroups: groups.filter(signalsOnlyAcross).length,
      episodes: groups.reduce((sum, { episodes }) => sum + episodes.length, 0),
      steps: this.#steps,
      tokens,
      lossTokens: this.#terms,
      loss: per(this.#loss, this.#steps),
      clipFraction: per(this.#clipped, this.#terms),
      kl: per(this.#kl, this.#terms),
      ratioByAge: JSON.stringify(Object.fromEntries(ages)),
      mismatch: this.#mismatch(),
    };
  }
}
