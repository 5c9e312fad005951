/** Runs a campaign whole, and again with a SIGKILL at random moments of its steps. */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Random } from "../../core/random.ts";

/** The marks of an unbroken run, each with the milliseconds to the next. */
export type Timeline = { mark: string; ms: number }[];

/** `delayAfter` may answer a mark with the milliseconds after which to kill. */
async function live(
  config: string,
  dir: string,
  barrier: number,
  delayAfter: (mark: string) => number | null,
): Promise<string | number> {
  const child = spawn(
    process.execPath,
    [join(import.meta.dirname, "life.js"), config, dir, String(barrier)],
    {
      stdio: ["ignore", "pipe", "inherit"],
    },
  );
  let timer: NodeJS.Timeout | undefined;
  createInterface(child.stdout).on("line", (mark) => {
    const delay = timer ? null : delayAfter(mark);
    if (delay !== null) timer = setTimeout(() => child.kill("SIGKILL"), delay);
  });
  const [code, signal] = await once(child, "close");
  return signal ?? code;
}

export async function runWhole(config: string, dir: string): Promise<Timeline> {
  const marks: [string, number][] = [];
  const end = await live(config, dir, Number.POSITIVE_INFINITY, (mark) => {
    marks.push([mark, performance.now()]);
    return null;
  });
  assert.equal(end, 0);
  return marks.map(([mark, time], i) => ({ mark, ms: (marks[i + 1]?.[1] ?? time) - time }));
}

/** Gives how many kills fell in each step. A tenth are aimed at the start of a life. */
export async function runKilled(
  config: string,
  dir: string,
  timeline: Timeline,
  { kills, random, afterKill }: { kills: number; random: Random; afterKill?: () => Promise<void> },
): Promise<Record<string, number>> {
  // A step lasts from the mark before its own.
  const steps = timeline.slice(2).map(({ mark }, i) => ({ name: mark, ms: timeline[i + 1].ms }));
  const lastCycle = Number.parseInt(steps[steps.length - 1].name, 10);
  const doneCount = (): number =>
    steps.filter(({ name }) => existsSync(join(dir, "steps", `${name}.json`))).length;
  const hits: Record<string, number> = {};
  for (let kill = 0; kill < kills; kill++) {
    // The kills are spread evenly over the steps: a campaign that is ahead of them is killed early in its step.
    const [done, due] = [doneCount(), Math.floor(((kill + random()) / kills) * steps.length)];
    const step = steps[Math.min(Math.max(done, due), steps.length - 1)];
    const [aim, span] =
      random() < 0.1
        ? ["start", timeline[0].ms]
        : due > done
          ? [steps[due - 1].name, step.ms]
          : ["work", step.ms * (done > due ? 0.1 : 0.7)];
    const delay = random() * span;
    assert.equal(await live(config, dir, lastCycle, (mark) => (mark === aim ? delay : null)), "SIGKILL");
    const place = aim === "start" ? aim : (steps[doneCount()]?.name.split("-")[1] ?? "end");
    hits[place] = (hits[place] ?? 0) + 1;
    await afterKill?.();
  }
  return hits;
}
