/** What the agents of one episode share: its task, its models, its budget of turns and its record. */
import { messageOf } from "../core/errors.ts";
import { seedOf } from "../core/random.ts";
import { redact } from "../core/secrets.ts";
import type { Effect, Trajectory, Turn } from "../core/types.ts";
import { ContextOverflow, type Model, type ModelRequest, RequestRefused } from "../models/model.ts";
import type { Session, Task, ToolResult } from "../tasks/environment.ts";
import type { AgentSettings } from "./command/settings.ts";
import type { Harness } from "./harness.ts";
import type { Events } from "./hooks.ts";
import { type Request, replayed } from "./replay.ts";

export interface EpisodeSettings {
  harness: Harness;
  /** The user's own program, in place of our loop. */
  agent?: AgentSettings;
  model: Model;
  /** Further models, by the names that sub-agents and routes use. */
  models?: Record<string, Model>;
  task: Task;
  seed: number;
  temperature: number;
  maxTokens: number;
  /** Model calls, those of sub-agents included. */
  maxTurns: number;
  /** A recorded episode's turns, to take replies from while the requests are the same. */
  replay?: Turn[];
  /** Values that are hidden wherever a tool shows them. */
  secrets?: string[];
}

/** The model itself is down. That says nothing of the episode, so it stops the run instead. */
export class ModelFailure extends Error {}

/** `idle` says so where the user's program called no model. */
export type Ending = Events["task_end"] & { idle?: string };

/** What an episode costs when nothing is replayed. */
export function tokensOf({ turns }: { turns: Turn[] }): number {
  return turns.reduce((sum, turn) => sum + (turn.promptTokens ?? 0) + (turn.completionTokens ?? 0), 0);
}

/** For scoring. Each request repeats those before it, so they are nearly all of a long episode's memory. */
export function withoutRequests(episode: Trajectory): Trajectory {
  const turns = episode.turns.map((turn) => ({ ...turn, messages: [], promptIds: null, constraint: null }));
  return { ...episode, turns };
}

/** What the user's program may ask for besides. A turn does not record it. */
type Wishes = Partial<Pick<ModelRequest, "maxTokens" | "schema">>;

export class Run {
  /** A tool that ends the task has succeeded. */
  done = false;

  constructor(
    readonly settings: EpisodeSettings,
    readonly session: Session,
    readonly turns: Turn[],
    readonly effects: Effect[],
  ) {}

  modelOf(name: string | null): Model {
    const { model, models = {} } = this.settings;
    if (name !== null && !Object.hasOwn(models, name)) throw new Error(`No model is named "${name}".`);
    return name === null ? model : models[name];
  }

  async ask(request: Request, wishes: Wishes = {}): Promise<Turn> {
    const turn =
      replayed(this.settings.replay ?? [], this.turns, request) ?? (await this.#sample(request, wishes));
    this.turns.push(turn);
    return turn;
  }

  async #sample(request: Request, { maxTokens: wanted, schema }: Wishes): Promise<Turn> {
    const { model = null, agent, ...asked } = request;
    const { seed, maxTokens } = this.settings;
    try {
      const reply = await this.modelOf(model).generate({
        ...asked,
        ...(schema && { schema }),
        maxTokens: Math.min(maxTokens, wanted ?? maxTokens),
        seed: seedOf(seed, this.turns.length),
      });
      return { ...request, ...reply, sampled: model === null, replayed: false, toolCalls: [] };
    } catch (cause) {
      if (cause instanceof ContextOverflow || cause instanceof RequestRefused) throw cause;
      throw new ModelFailure(messageOf(cause), { cause });
    }
  }

  async call(name: string, args: unknown): Promise<ToolResult> {
    const result = await this.session.call(name, args);
    this.done ||=
      result.done ?? (!result.error && this.session.tools.some((tool) => tool.name === name && tool.final));
    return { ...result, text: redact(result.text, this.settings.secrets ?? []) };
  }
}

/** What the session gave stands, so a failure to close it is only reported. */
export async function closeSession(session: Session | undefined, secrets: string[] = []): Promise<void> {
  try {
    await session?.close?.();
  } catch (error) {
    process.emitWarning(`A task's session could not be closed: ${redact(messageOf(error), secrets)}`);
  }
}
