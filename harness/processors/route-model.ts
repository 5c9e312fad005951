/** Sends a turn to another of the config's `models`. The first route whose conditions all hold decides. */
import { z } from "zod";
import { defineProcessor } from "../hooks.ts";

const Route = z.strictObject({
  model: z.string(),
  fromTurn: z.int().nonnegative().default(0),
  /** A phrase that the task holds, in any letter case. */
  task: z.string().default(""),
});

export const routeModel = defineProcessor({
  name: "route-model",
  settings: z.strictObject({ routes: z.array(Route).min(1) }),
  models: ({ routes }) => routes.map(({ model }) => model),
  create: ({ routes }) => ({
    before_model(_, { agent, task, turn }) {
      const prompt = task.prompt.toLowerCase();
      const route = routes.find(
        (route) => turn >= route.fromTurn && prompt.includes(route.task.toLowerCase()),
      );
      if (route && agent === null) return { model: route.model };
    },
  }),
});
