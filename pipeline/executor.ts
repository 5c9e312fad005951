/** Where episodes run: in this process, or on workers. */
import { watchCode } from "../harness/command/code.ts";
import { type EpisodeSettings, type Outcome, runEpisode } from "../harness/episode.ts";
import type { Campaign } from "./campaign.ts";
import type { Policy } from "./policy.ts";
import type { WorkerOptions } from "./queue/worker.ts";

/** One episode to run. Its id names it for good, so an executor may give an outcome that it kept. */
export interface Episode
  extends Pick<EpisodeSettings, "task" | "harness" | "model" | "seed" | "temperature" | "replay"> {
  id: string;
}

export interface Executor {
  /** How many episodes it should be given at a time. */
  concurrency: number;
  /** After `stopped`, it may reject instead of waiting for the outcome. */
  run(episode: Episode, stopped: AbortSignal): Promise<Outcome>;
  /** These episodes are stored, and need not be kept. */
  forget(ids: string[]): void;
  close(): Promise<void>;
}

/** What an executor needs of a campaign. Without `ledger` it is no campaign: nothing is counted, or kept for a later run. */
export type Site = Pick<Campaign, "config" | "environment" | "emit"> &
  Partial<Pick<Campaign, "dir" | "ledger" | "models" | "secrets">>;

export const concurrencyOf = ({ config, environment }: Pick<Site, "config" | "environment">): number =>
  Math.min(...[config.rollout, environment, config.agent].flatMap((part) => part?.concurrency ?? []));

export function inProcess({ config, environment, models, secrets }: Site): Executor {
  const [{ maxTokens, maxTurns }, { agent }] = [config.rollout, config];
  const checkCode = watchCode(agent);
  return {
    concurrency: concurrencyOf({ config, environment }),
    run(episode) {
      const outcome = runEpisode(environment, { ...episode, maxTokens, maxTurns, agent, models, secrets });
      return agent ? outcome.finally(checkCode) : outcome;
    },
    forget: () => {},
    close: async () => {},
  };
}

/** No worker has a policy that was `given` in place of the config's. */
export async function openExecutor(site: Site, given?: Policy): Promise<Executor> {
  const { queue } = site.config;
  return queue && !given ? (await import("./queue/open.ts")).openQueue(site, queue) : inProcess(site);
}

/** Runs episodes for the campaigns on the config's queue, until its signal aborts. */
export async function runWorker(config: Campaign["config"], options?: WorkerOptions): Promise<void> {
  return (await import("./queue/worker.ts")).work(config, options);
}
