import type { Session, ToolResult } from "../environment.ts";
import { foreignTools } from "../foreign-tools.ts";
import type { Actions } from "./actions.ts";
import { Invalid, type Socket } from "./socket.ts";
import type { OpenEnvSettings } from "./source.ts";

/** Sums such as ten times 0.1 miss the end of the range by a rounding error. */
const DIGITS = 12;

/** An episode on a socket that has been reset. */
export function episodeOn(socket: Socket, actions: Actions, settings: OpenEnvSettings): Session {
  const rewards: number[] = [];
  let steps = 0;
  async function act(action: object): Promise<ToolResult> {
    try {
      const step = await socket.ask("step", action);
      steps++;
      if (step.reward != null) rewards.push(Number(step.reward));
      const result = actions.resultOf(step);
      if (step.done && rewards.length === 0) throw new Error("The server ended the episode with no reward.");
      return { ...result, done: step.done };
    } catch (error) {
      if (error instanceof Invalid) return { text: error.message, error: true };
      throw error;
    }
  }
  return {
    ...foreignTools(actions.tools, (name, args) => act(actions.actionOf(name, args))),
    async verify(answer) {
      if (answer && steps === 0 && actions.textField) await act({ [actions.textField]: answer });
      const counted = settings.reward === "sum" ? rewards : rewards.slice(-1);
      const total = Number(counted.reduce((sum, reward) => sum + reward, 0).toPrecision(DIGITS));
      const [lowest, highest] = settings.rewardRange;
      // An agent that earns nothing gets 0, or the lowest reward where 0 would beat playing.
      const reward = rewards.length === 0 && (highest <= 0 || lowest > 0) ? lowest : total;
      return { reward, success: reward >= highest };
    },
    close: () => socket.close(),
  };
}
