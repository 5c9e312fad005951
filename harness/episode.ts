/** Runs one episode, by our loop or by the user's own program, and has it scored. */
import { messageOf } from "../core/errors.ts";
import { redact } from "../core/secrets.ts";
import type { Effect, Trajectory, Turn } from "../core/types.ts";
import {
  checkReward,
  type Environment,
  EnvironmentDown,
  type Session,
  type Task,
} from "../tasks/environment.ts";
import { noteBreakdown, noteWorking } from "./breakdown.ts";
import { admitted, inSlot } from "./command/admit.ts";
import { runLoop } from "./loop.ts";
import { closeSession, type EpisodeSettings, ModelFailure, Run } from "./run.ts";

export type { EpisodeSettings };

export type Outcome = Pick<
  Trajectory,
  "status" | "reward" | "success" | "feedback" | "expected" | "turns" | "effects"
>;

async function start(environment: Environment, task: Task): Promise<Session> {
  try {
    return await environment.start(task);
  } catch (cause) {
    if (cause instanceof EnvironmentDown) throw cause;
    throw new Error(`The task could not start: ${messageOf(cause)}`, { cause });
  }
}

/** `trouble` is a sign that the setup may be at fault, and not this episode. */
export async function attempt(
  environment: Environment,
  given: EpisodeSettings,
): Promise<{ outcome: Outcome; trouble?: string }> {
  const { agent, task } = given;
  const settings = agent ? admitted(given, agent) : given;
  const [turns, effects]: [Turn[], Effect[]] = [[], []];
  const hide = (text: string): string => redact(text, settings.secrets ?? []);
  let session: Session | undefined;
  try {
    session = await start(environment, task);
    const [run, prompt] = [new Run(settings, session, turns, effects), session.prompt ?? task.prompt];
    const { status, answer, idle } = agent
      ? await (await import("./command/program.ts")).runOwnAgent(run, prompt, agent)
      : await runLoop(run, prompt);
    const { reward, success, ...told } = await session.verify(answer);
    checkReward(environment, reward);
    const [feedback, expected] = [told.feedback, told.expected].map((text) =>
      text ? hide(text) : (text ?? null),
    );
    return { outcome: { status, reward, success, feedback, expected, turns, effects }, trouble: idle };
  } catch (error) {
    if (error instanceof ModelFailure || error instanceof EnvironmentDown) throw error;
    const feedback = hide(messageOf(error));
    return {
      outcome: { status: "error", reward: null, success: null, feedback, expected: null, turns, effects },
      trouble: feedback,
    };
  } finally {
    await closeSession(session, settings.secrets);
  }
}

/**
 * A processor, tool, verifier or program that fails gives the status `error` and no reward, never a reward of 0.
 * It throws if the model or the environment is down, or if no task works.
 */
export function runEpisode(environment: Environment, settings: EpisodeSettings): Promise<Outcome> {
  const works = async (task: Task): Promise<boolean> =>
    !(await attempt(environment, { ...settings, task })).trouble;
  return inSlot(settings.agent, async () => {
    const { outcome, trouble } = await attempt(environment, settings);
    if (!trouble) noteWorking(environment);
    // Only a candidate replays, and one that breaks the agent is the gate's to reject.
    else if (!settings.replay) await noteBreakdown(environment, settings.task, trouble, works);
    return outcome;
  });
}
