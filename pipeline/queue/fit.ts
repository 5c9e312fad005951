/**
 * All that decides an episode and does not travel with it. Each fit has a queue of its own, so a worker never
 * sees a job that it would run otherwise than the campaign. Addresses, keys, paths and limits are left out.
 */

import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, isAbsolute } from "node:path";
import { hashOf } from "../../core/random.ts";
import { codeOf } from "../../harness/command/code.ts";
import { identityOf } from "../../models/model.ts";
import { type Environment, rewardRange } from "../../tasks/environment.ts";
import type { Config } from "../config.ts";

export type Fit = Record<string, string>;

const digest = (...parts: unknown[]): string => `#${hashOf(...parts).slice(0, 12)}`;

function release(folder = new URL(".", import.meta.url)): string {
  const file = new URL("package.json", folder);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")).version : release(new URL("..", folder));
}

/** A script goes by its text. Any other path goes by its last part. */
function portable(word: unknown): unknown {
  if (typeof word !== "string" || !isAbsolute(word)) return word;
  const stats = statSync(word, { throwIfNoEntry: false });
  const text = stats?.isFile() && stats.size < 2 ** 24 ? readFileSync(word, "utf8") : "\0";
  return text.includes("\0") ? basename(word) : text;
}

export function fitOf({ policy, models, agent }: Config, environment: Environment): Fit {
  const tasks = environment.tasks.map(({ id, prompt, version }) => hashOf(id, prompt, version)).sort();
  const fit: Fit = {
    coevo: release(),
    tasks: digest(environment.fingerprint, rewardRange(environment), tasks),
  };
  const named = Object.entries(models).map(([name, endpoint]) => [`models.${name}`, endpoint] as const);
  for (const [key, role] of [["policy", policy] as const, ...named]) {
    fit[key] = `${role.provider} ${identityOf(role.model)}`;
    if (role.provider !== "embedded") fit[`${key}.body`] = digest(Object.entries(role.body).sort());
  }
  if (agent) {
    const settings = { ...agent, concurrency: undefined };
    fit.agent = digest(
      JSON.stringify(settings, (_, value) => portable(value)),
      codeOf(agent),
    );
  }
  return fit;
}

export const queueOf = (fit: Fit): string => `jobs-${hashOf(Object.entries(fit).sort()).slice(0, 16)}`;

/** Each key in which the other differs, with both values unless they are digests. */
export function differences(own: Fit, other: Fit): string[] {
  return Object.keys({ ...own, ...other })
    .filter((key) => own[key] !== other[key])
    .map((key) =>
      (own[key] ?? other[key]).startsWith("#")
        ? key
        : `${key} (${other[key] ?? "none"}, not ${own[key] ?? "none"})`,
    );
}
