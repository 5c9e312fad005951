/** Gives the gate its episodes. */
import { setImmediate } from "node:timers/promises";
import PQueue from "p-queue";
import { randomOf, shuffled } from "../../core/random.ts";
import type { Origin, Trajectory } from "../../core/types.ts";
import type { Arena, Slot } from "../../harness/gate/trial.ts";
import type { Model } from "../../models/model.ts";
import { rewardRange, type Task } from "../../tasks/environment.ts";
import { isDeterministic } from "../config.ts";
import { type Agent, type Job, rollouts, type Store } from "../rollouts.ts";

export interface PipelineArena extends Arena {
  /** Runs another model on the tasks and seeds of the twins. Nothing can be replayed. */
  contest(agent: Agent, twins: Trajectory[]): Promise<Trajectory[]>;
}

type Runner = (origin: Origin, model: Model, jobs: Job[]) => Promise<Trajectory[]>;

/**
 * Joins the calls that candidates make at the same moment, and runs one joint call at a time. The embedded
 * model gets larger batches, and ones that do not depend on who reads the disk first, as its rounding would.
 */
function together(run: Runner): Runner {
  const queue = new PQueue({ concurrency: 1 });
  let open: { origin: Origin; model: Model; jobs: Job[]; episodes: Promise<Trajectory[]> } | null = null;
  return async (origin, model, jobs) => {
    if (open?.origin !== origin || open.model !== model) {
      const joint: Job[] = [];
      const episodes = queue.add(async () => {
        await setImmediate();
        if (open?.jobs === joint) open = null;
        return run(origin, model, joint);
      });
      open = { origin, model, jobs: joint, episodes };
    }
    for (const job of jobs) open.jobs.push(job);
    const end = open.jobs.length;
    return (await open.episodes).slice(end - jobs.length, end);
  };
}

/** The gate asks for stored episodes by id in many small rounds, and each read scans the buffer: the incumbent's are read once. */
function readingAhead(buffer: Store, { harness, model }: Agent): Store {
  let ahead: Promise<Map<string, Trajectory>> | undefined;
  return {
    ids: () => buffer.ids(),
    append: (episodes) => buffer.append(episodes),
    async read(where, params = {}) {
      ahead ??= buffer
        .read(
          "origin = 'gate' AND model_version = $model AND harness_version IN (SELECT unnest($harnesses))",
          {
            model: model.version,
            harnesses: harness.variants.map(({ version }) => version),
          },
        )
        .then((episodes) => new Map(episodes.map((episode) => [episode.id, episode])));
      const [known, ids] = [await ahead, params.ids as string[]];
      const found = ids.flatMap((id) => known.get(id) ?? []);
      return found.length === ids.length ? found : buffer.read(where, params);
    },
  };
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
