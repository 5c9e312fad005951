/**
 * A simulated policy whose true success rates are known, behind the real agent loop, rollouts and gate.
 * An episode is one model call. Its outcome is drawn from the seed and the whole request, so the noise is
 * independent as soon as two requests differ.
 */
import { type Random, randomOf } from "../../core/random.ts";
import type { Split, Trajectory } from "../../core/types.ts";
import { gate, type Ruling } from "../../harness/gate/gate.ts";
import { GateSettings } from "../../harness/gate/settings.ts";
import type { Proposal } from "../../harness/gate/trial.ts";
import { type Harness, harnessOf } from "../../harness/harness.ts";
import type { Handlers } from "../../harness/hooks.ts";
import { harnessSet } from "../../harness/variants.ts";
import type { Model, ModelReply } from "../../models/model.ts";
import { Config } from "../../pipeline/config.ts";
import { rollouts } from "../../pipeline/rollouts.ts";
import { arenaOf } from "../../pipeline/steps/arena.ts";
import type { Environment, Task } from "../../tasks/environment.ts";
import { toolbox } from "../../tasks/tools.ts";

export interface Edit {
  name: string;
  /** The shares of tasks, and of their episodes, in which it fires. */
  tasks: number;
  episodes: number;
  /** Where it fires, the share of failures that it fixes, or if negative of successes that it breaks. */
  strength: number;
  /** It has that strength on half the tasks, and the opposite on the others. */
  mixed?: boolean;
}

export const SIZES: Record<Split, number> = { train: 100, validation: 100, test: 400 };
export const BATCH = 32;

/** Beta(1/3, 1/3): the mean is a half, and two runs of a task differ one time in five. */
function baseRate(random: Random): number {
  for (;;) {
    const [x, y] = [random() ** 3, random() ** 3];
    if (x + y <= 1) return x / (x + y);
  }
}

export function replyOf(text: string): ModelReply {
  return {
    text,
    promptIds: null,
    completionIds: null,
    logprobs: null,
    promptTokens: 100,
    completionTokens: 1,
    finish: "stop",
  };
}

export class World {
  readonly tasks: Task[];
  readonly edits = new Map<string, Edit>();
  /** Model calls made so far. */
  calls = 0;
  readonly #rates = new Map<string, number>();
  readonly stored = new Map<string, Trajectory>();
  readonly #campaign: Parameters<typeof rollouts>[0];
  readonly #model: Model;

  constructor(
    readonly seed: number,
    settings: Partial<GateSettings> = {},
  ) {
    const random = randomOf("world", seed);
    this.tasks = Object.entries(SIZES).flatMap(([split, size]) =>
      Array.from({ length: size }, (_, i) => ({
        id: `${split}-${i}`,
        prompt: `${split}-${i}`,
        split: split as Split,
      })),
    );
    for (const { id } of this.tasks) this.#rates.set(id, baseRate(random));
    const environment: Environment = {
      tasks: this.tasks,
      fingerprint: String(seed),
      start: () => ({
        ...toolbox([]),
        verify: (answer) => ({ reward: Number(answer === "right"), success: answer === "right" }),
      }),
    };
    const config = Config.parse({ tasks: { file: "" }, harness: "", seed, rollout: { evalTemperature: 1 } });
    const buffer = {
      ids: async () => this.stored,
      read: async (_: string, params = {}) =>
        (params as { ids?: string[] }).ids?.flatMap((id) => this.stored.get(id) ?? []) ?? [],
      append: async (trajectories: Trajectory[]) => {
        for (const trajectory of trajectories) this.stored.set(trajectory.id, trajectory);
      },
    };
    this.#campaign = {
      config: { ...config, gate: GateSettings.parse(settings) },
      environment,
      buffer,
      emit: () => {},
    };
    this.#model = {
      version: "simulated",
      tokenizer: null,
      generate: async ({ messages, seed: draw }) => {
        this.calls++;
        const request = messages[messages.length - 1].content;
        const [taskId, ...marks] = request.split(" ");
        const random = randomOf(draw, request);
        const rate = marks.reduce(
          (p, name) => this.#shifted(p, taskId, this.edits.get(name) as Edit),
          this.rate(taskId, []),
        );
        return replyOf(random() < rate ? "right" : "wrong");
      },
    };
  }

  #touches(taskId: string, edit: Edit): boolean {
    return edit.tasks === 1 || randomOf(this.seed, "touches", taskId, edit.name)() < edit.tasks;
  }

  #shifted(rate: number, taskId: string, edit: Edit): number {
    const flipped = edit.mixed && randomOf(this.seed, "side", taskId, edit.name)() < 0.5;
    const strength = flipped ? -edit.strength : edit.strength;
    return rate + strength * (strength > 0 ? 1 - rate : rate);
  }

  /** What an edit makes of a task's true success rate. It is linear in that rate. */
  after(rate: number, taskId: string, edit: Edit): number {
    return this.#touches(taskId, edit)
      ? rate + edit.episodes * (this.#shifted(rate, taskId, edit) - rate)
      : rate;
  }

  /** A task's true success rate under some edits. */
  rate(taskId: string, edits: Edit[]): number {
    return edits.reduce((rate, edit) => this.after(rate, taskId, edit), this.#rates.get(taskId) as number);
  }

  /** An edit is a processor that marks the request where it fires. */
  harness(edits: Edit[]): Harness {
    const chain = edits.map((edit) => {
      this.edits.set(edit.name, edit);
      const random = randomOf(this.seed, "fires", edit.name, this.calls);
      const handlers: Handlers = {
        before_model: (event, { task }) =>
          this.#touches(task.id, edit) && random() < edit.episodes
            ? { ...event, last: `${event.last} ${edit.name}` }
            : undefined,
      };
      return { name: edit.name, handlers };
    });
    return {
      ...harnessOf({ "system.md": "" }),
      version: `h-${edits.map(({ name }) => name).join("+")}`,
      chain,
    };
  }

  run(edits: Edit[], split: Split, cycle: number, size: number): Promise<Trajectory[]> {
    const tasks = this.tasks.filter((task) => task.split === split);
    // Half of each batch repeats the one before.
    const jobs = Array.from({ length: size }, (_, i) => tasks[((cycle * size) / 2 + i) % tasks.length]).map(
      (task) => ({ task, sample: 0, temperature: 1, draw: cycle }),
    );
    const agent = { harness: harnessSet([this.harness(edits)]), model: this.#model };
    return rollouts(this.#campaign, cycle, split === "train" ? "collect" : "measure", agent, jobs);
  }

  /** Puts each of `tried`, on top of `shipped`, through the gate. */
  gate(shipped: Edit[], tried: Edit[], cycle: number, batch: Trajectory[]): Promise<Ruling[]> {
    const parent = this.harness(shipped);
    const incumbent = harnessSet([parent]);
    const proposals = tried.map(
      (edit): Proposal => ({
        harness: this.harness([...shipped, edit]),
        fixes: batch
          .filter(({ success, taskId }) => !success && this.#touches(taskId, edit))
          .map(({ taskId }) => taskId),
        fired: ({ effects }) => effects.some(({ processor }) => processor === edit.name),
      }),
    );
    const arena = arenaOf(this.#campaign, cycle, { harness: incumbent, model: this.#model });
    return gate(arena, { incumbent, parent, batch, records: () => new Map() }, proposals);
  }
}

/** An edit that moves the seed harness's true score by `points`. */
export function editOf(
  name: string,
  points: number,
  fires: "always" | "episodes" | "tasks" = "always",
): Edit {
  const [tasks, episodes] = [fires === "tasks" ? 1 / 3 : 1, fires === "episodes" ? 1 / 3 : 1];
  return { name, tasks, episodes, strength: points / 50 / (tasks * episodes) };
}

/** Half have no effect, a quarter lose 5 points, a quarter gain 8; half of each fire in a third of episodes. */
export function drawEdit(name: string, random: Random): Edit {
  const points = [0, 0, -5, 8][Math.floor(4 * random())];
  return editOf(name, points, (["always", "always", "episodes", "tasks"] as const)[Math.floor(4 * random())]);
}
