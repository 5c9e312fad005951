/** Runs a campaign whole, and again with a SIGKILL at random moments of the whole run's timeline. */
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
  return marks.slice(0, -1).map(([mark, time], i) => ({ mark, ms: marks[i + 1][1] - time }));
}

/** Gives how many kills fell in each step. A tenth are aimed at the start of a life. */
export async function runKilled(
  config: string,
  dir: string,
  timeline: Timeline,
  { kills, random, afterKill }: { kills: number; random: Random; afterKill?: () => Promise<void> },
): Promise<Record<string, number>> {
  const steps = timeline.slice(2).map(({ mark }) => mark);
  const lastCycle = Number.parseInt(steps[steps.length - 1], 10);
  const isDone = (step: string): boolean => existsSync(join(dir, "steps", `${step}.json`));
  // One kill in each equal share of the steps, at a random place in it.
  const places = Array.from(
    { length: kills },
    (_, i) => 1 + ((i + random()) / kills) * (timeline.length - 1),
  );
  const hits: Record<string, number> = {};
  for (const place of places) {
    const { mark, ms } = timeline[Math.floor(place)];
    const [aim, delay] =
      random() < 0.1
        ? ["start", random() * timeline[0].ms]
        : [isDone(mark) ? "work" : mark, (place % 1) * ms];
    const barrier = Math.min(lastCycle, (Number.parseInt(mark, 10) || 0) + 1);
    const end = await live(config, dir, barrier, (seen) => (seen === aim ? delay : null));
    assert.equal(end, "SIGKILL");
    const step = aim === "start" ? aim : (steps.find((step) => !isDone(step))?.split("-")[1] ?? "measure");
    hits[step] = (hits[step] ?? 0) + 1;
    await afterKill?.();
  }
  return hits;
}
