/** The agent loop: one episode of one task, under one harness and one model. */
import { messageOf } from "../core/errors.ts";
import { seedOf } from "../core/random.ts";
import type { Effect, Message, ToolCall, Trajectory, Turn } from "../core/types.ts";
import { ContextOverflow, type Model } from "../models/model.ts";
import { type Environment, rewardRange, type Session, type Task } from "../tasks/environment.ts";
import type { Harness } from "./harness.ts";
import { type Events, fire, type Hook, Interrupt } from "./hooks.ts";
import { asPlainChat, describeTools, looseJson, parseCalls } from "./protocol.ts";
import { type Request, replayed } from "./replay.ts";

export interface EpisodeSettings {
  harness: Harness;
  model: Model;
  task: Task;
  seed: number;
  temperature: number;
  maxTokens: number;
  maxTurns: number;
  /** A recorded episode's turns, to take replies from while the requests are the same. */
  replay?: Turn[];
}

export type Outcome = Pick<
  Trajectory,
  "status" | "reward" | "success" | "feedback" | "expected" | "turns" | "effects"
>;

type Ending = Events["task_end"];

class Agent {
  readonly turns: Turn[] = [];
  readonly effects: Effect[] = [];
  readonly #history: Message[];
  #turn = 0;

  constructor(
    readonly settings: EpisodeSettings,
    readonly session: Session,
  ) {
    this.#history = [{ role: "user", content: settings.task.prompt }];
  }

  fire<H extends Hook>(hook: H, event: Events[H]): Promise<Events[H][]> {
    const { harness, task, maxTurns } = this.settings;
    const { id, prompt } = task;
    const episode = {
      task: { id, prompt },
      tools: this.session.tools,
      history: [...this.#history],
      turn: this.#turn,
      maxTurns,
    };
    return fire(harness.chain, hook, event, episode, this.effects);
  }

  async loop(): Promise<Ending> {
    const { tools } = this.session;
    const [{ system }] = await this.fire("task_start", {
      system: this.settings.harness.system + describeTools(tools),
    });
    for (; this.#turn < this.settings.maxTurns; this.#turn++) {
      const turn = await this.#ask(system);
      const reply = { content: turn.text, calls: parseCalls(turn.text, tools) };
      const [{ content, calls }] = await this.fire("after_model", reply);
      this.#history.push({ role: "assistant", content, toolCalls: calls });
      let done = false;
      for (const call of calls) done ||= await this.#act(call, turn);
      await this.fire("step_end", { turn: this.#turn });
      if (done) return { status: "completed", answer: null };
      if (calls.length === 0)
        return { status: turn.finish === "length" ? "truncated" : "completed", answer: content };
    }
    return { status: "turn_limit", answer: null };
  }

  async #ask(system: string): Promise<Turn> {
    const { temperature, replay = [] } = this.settings;
    const [{ history }] = await this.fire("step_start", { history: [...this.#history] });
    const final = history[history.length - 1];
    const draft = { last: final.content, append: null, constraint: null };
    const [{ last, append, constraint }] = await this.fire("before_model", draft);
    const messages = asPlainChat([
      ...(system ? [{ role: "system" as const, content: system }] : []),
      ...history.with(-1, { ...final, content: last }),
      ...(append ? [{ role: "user" as const, content: append }] : []),
    ]);
    const request = { messages, temperature, constraint };
    const turn = replayed(replay, this.turns, request) ?? (await this.#sample(request));
    this.turns.push(turn);
    return turn;
  }

  async #sample(request: Request): Promise<Turn> {
    const { model, seed, maxTokens } = this.settings;
    try {
      const reply = await model.generate({ ...request, maxTokens, seed: seedOf(seed, this.#turn) });
      return { ...request, ...reply, sampled: true, replayed: false, toolCalls: [] };
    } catch (cause) {
      throw cause instanceof ContextOverflow ? cause : new ModelFailure(messageOf(cause), { cause });
    }
  }

  /** Runs one call, and tells whether it ended the episode. */
  async #act({ name, arguments: args }: ToolCall, turn: Turn): Promise<boolean> {
    for (const { refusal, ...call } of await this.fire("before_tool", {
      name,
      arguments: args,
      refusal: null,
    })) {
      const { text, error = false } =
        refusal === null
          ? await this.session.call(name, looseJson(call.arguments))
          : { text: refusal, error: true };
      const [{ result }] = await this.fire("after_tool", { call, result: text, error });
      turn.toolCalls.push({ ...call, result, error });
      this.#history.push({ role: "tool", content: result });
      if (!error && this.session.tools.some((tool) => tool.name === name && tool.final)) return true;
    }
    return false;
  }
}

/** The model itself is down. That says nothing of the episode, so it stops the run instead. */
class ModelFailure extends Error {}

function endingOf(error: unknown): Ending {
  if (error instanceof ContextOverflow) return { status: "context_overflow", answer: null };
  if (error instanceof Interrupt) return { status: "interrupted", answer: null };
  throw error;
}

/** A processor, tool or verifier that fails gives the status `error` and no reward, never a reward of 0. */
export async function runEpisode(environment: Environment, settings: EpisodeSettings): Promise<Outcome> {
  const agent = new Agent(settings, await environment.start(settings.task));
  const { turns, effects } = agent;
  try {
    const ending = await agent.loop().catch(endingOf);
    await agent.fire("task_end", ending);
    const { reward, success, feedback = null, expected = null } = await agent.session.verify(ending.answer);
    const [lowest, highest] = rewardRange(environment);
    if (!(reward >= lowest && reward <= highest)) {
      throw new Error(`The verifier gave ${reward}; a reward lies from ${lowest} to ${highest}.`);
    }
    return { status: ending.status, reward, success, feedback, expected, turns, effects };
  } catch (error) {
    if (error instanceof ModelFailure) throw error;
    const feedback = messageOf(error);
    return { status: "error", reward: null, success: null, feedback, expected: null, turns, effects };
  }
}
