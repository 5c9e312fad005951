/** Tasks from a program in any language, which speaks JSON lines. docs/environments.md has the protocol. */
import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import { InputError, messageOf } from "../../core/errors.ts";
import { programVersion } from "../../core/files.ts";
import { Program } from "../../core/paths.ts";
import { hashOf } from "../../core/random.ts";
import { VariableName, valuesOf } from "../../core/variables.ts";
import { defineSource } from "../source.ts";
import { splitsOf } from "../splits.ts";
import { startEpisode } from "./episode.ts";
import { Slot } from "./slot.ts";

const Settings = z.strictObject({
  command: Program,
  /** Variables to pass on, besides those that any program needs. */
  env: z.array(VariableName).optional(),
  processes: z.int().positive().max(256).default(1),
  timeout: z.number().positive().default(300),
});

export type CommandSettings = z.output<typeof Settings>;

export const command = defineSource({
  settings: Settings,
  async load(settings) {
    const { command, env = [], processes } = settings;
    valuesOf(env, "tasks.env");
    const first = new Slot(settings);
    const listing = await first.list().catch((error) => {
      throw new InputError(`tasks.command: ${messageOf(error)}`);
    });
    const digest = hashOf(listing);
    const slots = [first, ...Array.from({ length: processes - 1 }, () => new Slot(settings))];
    for (const slot of slots) slot.digest = digest;
    // The other words may only choose tasks, and adding a task changes no other's version.
    const scripts = command
      .map((word) => resolve(word))
      .filter((path) => existsSync(path) && statSync(path).isFile());
    const scoring = await programVersion(scripts);
    const splits = splitsOf(listing.tasks.map(({ id, prompt, split }) => ({ prompt: prompt || id, split })));
    const tasks = listing.tasks.map(({ id, prompt, version }, i) => ({
      id,
      prompt,
      split: splits[i],
      version: hashOf(scoring, version),
    }));
    return {
      tasks,
      fingerprint: hashOf(tasks, listing.rewardRange),
      rewardRange: listing.rewardRange,
      concurrency: listing.concurrency && listing.concurrency * processes,
      start(task) {
        const idlest = slots.reduce((best, slot) => (slot.episodes < best.episodes ? slot : best));
        return startEpisode(idlest, task.id, listing.rewardRange[1]);
      },
      close: async () => void (await Promise.all(slots.map((slot) => slot.close()))),
    };
  },
});
