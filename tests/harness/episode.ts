import { z } from "zod";
import { runEpisode } from "../../harness/episode.ts";
import { harnessOf } from "../../harness/harness.ts";
import { final, tool, toolbox } from "../../tasks/tools.ts";
import { scriptedModel } from "../support/scripted.ts";

/** An episode in a small shop, under a harness of these files, in which the model gives these replies in order. */
export async function shop(files: Record<string, string>, replies: string[], settings = {}) {
  const bought: string[] = [];
  const prices = { apple: 3, pear: 2 };
  const tools = [
    tool(
      "price",
      "the price of a fruit",
      z.object({ fruit: z.enum(["apple", "pear"]), count: z.number().default(1) }),
      ({ fruit, count }) => ({
        text: String(prices[fruit] * count),
      }),
    ),
    tool("weather", "the forecast", z.object({}), () => ({ text: "rain ".repeat(40) })),
    final(
      tool("buy", "pay and leave", z.object({ fruit: z.string() }), ({ fruit }) => ({
        text: `${bought.push(fruit)} bought`,
      })),
    ),
  ];
  const task = { id: "t", prompt: "Buy the fruit with the lowest price.", split: "train" as const };
  const verify = () => ({ reward: Number(bought.join() === "pear"), success: bought.join() === "pear" });
  const left = [...replies];
  const model = scriptedModel(() => left.shift() ?? "Done.");
  const outcome = await runEpisode(
    { tasks: [task], fingerprint: "", start: () => ({ ...toolbox(tools), verify }) },
    {
      harness: harnessOf({ "system.md": "Shop.", ...files }),
      model,
      task,
      seed: 0,
      temperature: 1,
      maxTokens: 32,
      maxTurns: 6,
      ...settings,
    },
  );
  return {
    ...outcome,
    bought,
    system: outcome.turns[0]?.messages[0].content,
    results: outcome.turns.flatMap(({ toolCalls }) => toolCalls.map(({ result }) => result)),
    fired: [...new Set(outcome.effects.map(({ processor }) => processor))],
  };
}
