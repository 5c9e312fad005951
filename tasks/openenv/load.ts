/** Resets the server once for each task, to learn its prompt. */
import { InputError, messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/random.ts";
import type { Environment, Task } from "../environment.ts";
import { splitOfLabel, splitsOf } from "../splits.ts";
import { type Actions, actionsOf, describe, Schemas } from "./actions.ts";
import { episodeOn } from "./episode.ts";
import { get, Socket } from "./socket.ts";
import type { OpenEnvSettings } from "./source.ts";

const UNSTEADY =
  "the same reset gave another observation. The environment must draw its task from the reset's arguments; " +
  "if only an id or a time differs, name the other fields in tasks.show.";

interface Opening {
  task: Omit<Task, "split"> & Partial<Task>;
  reset: object;
  prompt: string;
}

async function survey(settings: OpenEnvSettings): Promise<{ actions: Actions; openings: Opening[] }> {
  const { resets, show, hiddenState } = settings;
  const listed: Record<string, unknown>[] =
    typeof resets === "number" ? Array.from({ length: resets }, (_, seed) => ({ seed })) : resets;
  const schemas = Schemas.safeParse(await get(settings, "schema")).data;
  if (!schemas) throw new Error("its /schema describes no action.");
  const { split: _, ...firstReset } = listed[0];
  const { socket, first } = await Socket.open(settings, firstReset);
  try {
    const unknown = show?.find((name) => !(name in first.observation));
    if (unknown)
      throw new Error(
        `tasks.show: an observation has ${Object.keys(first.observation).join(", ")}, and no ${unknown}.`,
      );
    const actions = await actionsOf(schemas, socket, show);
    const scoring = hashOf(schemas, actions.tools, settings.reward, settings.rewardRange);
    const openings: Opening[] = [];
    for (const { split: label, ...reset } of listed) {
      const prompt = describe(await socket.ask("reset", reset), show);
      if (!prompt)
        throw new Error(
          "a reset gives the agent nothing to read. If its text is in metadata, name that in tasks.show.",
        );
      const id =
        Object.entries(reset)
          .map(([key, value]) => `${key}=${JSON.stringify(value)}`)
          .join(",") || "reset";
      const known = hiddenState ? `${prompt} (${hashOf(id).slice(0, 8)})` : prompt;
      const split = splitOfLabel(label?.toString(), "tasks.resets");
      openings.push({ task: { id, prompt: known, split, version: scoring }, reset, prompt });
    }
    if (openings[0].prompt !== describe(first, show)) throw new Error(UNSTEADY);
    if (openings.length > 1 && openings.every(({ task }) => task.prompt === openings[0].task.prompt))
      throw new Error(
        "every reset gives the same observation. If the tasks differ unseen, set tasks.hiddenState: true.",
      );
    return { actions, openings };
  } finally {
    await socket.close();
  }
}

export async function loadOpenEnv(settings: OpenEnvSettings): Promise<Environment> {
  const { actions, openings } = await survey(settings).catch((error) => {
    throw new InputError(`tasks.openenv: ${messageOf(error)}`);
  });
  const byId = new Map(openings.map((opening) => [opening.task.id, opening]));
  const splits = splitsOf(openings.map(({ task }) => task));
  const tasks = openings.map(({ task }, i) => ({ ...task, split: splits[i] }));
  return {
    tasks,
    fingerprint: hashOf(tasks),
    rewardRange: settings.rewardRange,
    concurrency: settings.concurrency,
    async start({ id }) {
      const { reset, prompt } = byId.get(id) as Opening;
      const { socket, first } = await Socket.open(settings, reset);
      if (describe(first, settings.show) === prompt)
        return { prompt, ...episodeOn(socket, actions, settings) };
      await socket.close();
      throw new Error(`${id}: ${UNSTEADY}`);
    },
  };
}
