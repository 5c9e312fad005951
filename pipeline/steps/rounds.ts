/** A gate asks for its episodes in many small rounds. These make a round cheap. */
import { setImmediate } from "node:timers/promises";
import PQueue from "p-queue";
import type { Origin, Trajectory } from "../../core/types.ts";
import type { Model } from "../../models/model.ts";
import type { Agent, Job, Store } from "../rollouts.ts";

export type Runner = (origin: Origin, model: Model, jobs: Job[]) => Promise<Trajectory[]>;

/**
 * Joins the calls that candidates make at the same moment, and runs one joint call at a time. The embedded
 * model gets larger batches, and ones that do not depend on who reads the disk first, as its rounding would.
 */
export function together(run: Runner): Runner {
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

/** Each read by id would scan the buffer, so the incumbent's stored episodes are read once. */
export function readingAhead(buffer: Store, { harness, model }: Agent): Store {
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
