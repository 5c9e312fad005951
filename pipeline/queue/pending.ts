/** The episodes that a campaign waits for, by job id. Two batches may wait for one. */
import type { Outcome } from "../../harness/episode.ts";
import type { Episode } from "../executor.ts";

interface Waiter {
  resolve(outcome: Outcome): void;
  reject(error: unknown): void;
}

export class Pending extends Map<string, { episode: Episode; waiters: Set<Waiter> }> {
  /** Settles when the job is ended, or rejects on `stopped`. `onChange` is called when the wait starts or is given up. */
  wait(job: string, episode: Episode, stopped: AbortSignal, onChange: () => void): Promise<Outcome> {
    const entry = this.get(job) ?? { episode, waiters: new Set() };
    this.set(job, entry);
    let giveUp = (): void => {};
    return new Promise<Outcome>((resolve, reject) => {
      const waiter = { resolve, reject };
      giveUp = () => {
        entry.waiters.delete(waiter);
        reject(stopped.reason);
        if (entry.waiters.size === 0) this.end(job, () => {});
        onChange();
      };
      entry.waiters.add(waiter);
      stopped.addEventListener("abort", giveUp);
      onChange();
    }).finally(() => stopped.removeEventListener("abort", giveUp));
  }

  end(job: string, tell: (waiter: Waiter) => void): void {
    this.get(job)?.waiters.forEach(tell);
    this.delete(job);
  }
}
