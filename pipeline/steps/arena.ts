/** Gives the gate its episodes. */
import { randomOf, shuffled } from "../../core/random.ts";
import type { Trajectory } from "../../core/types.ts";
import type { Arena, Slot } from "../../harness/gate/trial.ts";
import { rewardRange, type Task } from "../../tasks/environment.ts";
import { isDeterministic } from "../config.ts";
import { type Agent, type Job, rollouts } from "../rollouts.ts";
import { type Runner, readingAhead, together } from "./rounds.ts";

export interface PipelineArena extends Arena {
  /** Runs another model on the tasks and seeds of the twins. Nothing can be replayed. */
  contest(agent: Agent, twins: Trajectory[]): Promise<Trajectory[]>;
}

export function arenaOf(
  campaign: Parameters<typeof rollouts>[0],
  cycle: number,
  incumbent: Agent,
): PipelineArena {
  const { config, environment } = campaign;
  const { temperature, evalTemperature } = config.rollout;
  const deterministic = isDeterministic(config);
  const tasks = new Map(environment.tasks.map((task) => [task.id, task]));
  const validation = environment.tasks.filter(({ split }) => split === "validation").map(({ id }) => id);
  const [lowest, highest] = rewardRange(environment);

  const site = { ...campaign, buffer: readingAhead(campaign.buffer, incumbent) };
  const apart: Runner = (origin, model, jobs) => rollouts(site, cycle, origin, { ...incumbent, model }, jobs);
  const run = config.policy.provider === "embedded" ? together(apart) : apart;

  function jobOf({ taskId, sample }: Slot): Job {
    const task = tasks.get(taskId) as Task;
    if (task.split === "train") return { task, sample, temperature, draw: cycle };
    // A deterministic agent has one episode per task, whenever it runs; its retests are sampled.
    if (deterministic && sample === 0) return { task, sample, temperature: 0, draw: "only" };
    // A new incumbent draws anew, so the luck that made it win is not held against its challengers.
    const draw = `${incumbent.harness.version} ${incumbent.model.version}`;
    return { task, sample, temperature: deterministic ? temperature : evalTemperature, draw };
  }

  return {
    cycle,
    settings: { ...config.gate, repeats: deterministic ? 1 : config.gate.repeats },
    span: highest - lowest,
    validation: shuffled(validation, randomOf("gate", config.seed, cycle)),
    hold: (slots) => run("gate", incumbent.model, slots.map(jobOf)),
    challenge(harness, twins) {
      const jobs = twins.map((twin) => ({ ...jobOf(twin), harness, replay: twin.turns }));
      return run(twins[0]?.split === "train" ? "screen" : "gate", incumbent.model, jobs);
    },
    contest: ({ harness, model }, twins) =>
      run(
        "gate",
        model,
        twins.map((twin) => ({ ...jobOf(twin), harness })),
      ),
  };
}
