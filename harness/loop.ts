/** Our agent loop: one episode of one task, under one harness and one model. */
import type { Message, ToolCall, ToolSpec, Turn } from "../core/types.ts";
import { ContextOverflow } from "../models/model.ts";
import type { ToolResult } from "../tasks/environment.ts";
import type { SubAgent } from "./components.ts";
import { type Episode, type Events, fire, type Hook, Interrupt } from "./hooks.ts";
import { argumentsOf, describeTools, looseJson, parseCalls } from "./protocol.ts";
import { requestOf } from "./request.ts";
import { type Ending, type Run, tokensOf } from "./run.ts";
import { type Host, type Tool, toolkitOf } from "./toolkit.ts";

const refused = (text: string): ToolResult => ({ text, error: true });

function named<T extends { name: string }>(items: T[], names: string[]): T[] {
  const wanted = new Set(names);
  return items.filter(({ name }) => wanted.has(name));
}

/** The main agent, or with `role` a sub-agent. */
class Agent implements Host {
  readonly #task: Episode["task"];
  readonly #history: Message[];
  readonly #toolkit: Map<string, Tool>;
  readonly #known: ToolSpec[];
  readonly #memory: { name: string; text: string }[];
  #offered: ToolSpec[];
  #turn: number;

  constructor(
    readonly run: Run,
    readonly prompt: string,
    readonly role: SubAgent | null = null,
  ) {
    const { harness, task } = run.settings;
    this.#task = { id: task.id, prompt };
    this.#history = [{ role: "user", content: prompt }];
    this.#toolkit = toolkitOf(harness, run.session.tools, role);
    this.#known = [...this.#toolkit.values()].map(({ spec }) => spec);
    this.#offered = this.#known;
    this.#memory = harness.memory
      .filter(({ from }) => !from.includes(task.id))
      .map(({ name, text }) => ({ name, text }));
    this.#turn = run.turns.length;
  }

  async loop(): Promise<Ending> {
    const { run } = this;
    const system = await this.#systemPrompt();
    // A sub-agent leaves its caller a turn in which to use its answer.
    while (run.turns.length < run.settings.maxTurns - (this.role ? 1 : 0)) {
      this.#turn = run.turns.length;
      const turn = await this.#ask(system);
      const cutOff = turn.finish === "length";
      const reply = { content: turn.text, calls: turn.calls ?? parseCalls(turn.text, this.#offered), cutOff };
      const [{ content, calls, followUp, train }] = await this.fire("after_model", {
        ...reply,
        followUp: null,
        train: true,
      });
      turn.sampled &&= train;
      this.#history.push({ role: "assistant", content, toolCalls: calls });
      for (const call of calls) if (!run.done) await this.#act(call, turn);
      await this.fire("step_end", { turn: this.#turn });
      if (run.done) return { status: "completed", answer: null };
      if (calls.length > 0) continue;
      if (followUp === null) return { status: cutOff ? "truncated" : "completed", answer: content };
      this.#history.push({ role: "user", content: followUp });
    }
    return { status: "turn_limit", answer: null };
  }

  fire<H extends Hook>(hook: H, event: Events[H]): Promise<Events[H][]> {
    const { harness, maxTurns } = this.run.settings;
    const episode = {
      task: this.#task,
      agent: this.role?.name ?? null,
      tools: this.#offered,
      memory: this.#memory,
      history: [...this.#history],
      turn: this.#turn,
      maxTurns,
      tokens: tokensOf(this.run),
    };
    return fire(harness.chain, hook, event, episode, this.run.effects);
  }

  fired(component: string, how: string): void {
    this.run.effects.push({ processor: component, hook: how, turn: this.#turn });
  }

  async #systemPrompt(): Promise<string> {
    const { harness } = this.run.settings;
    const [{ system, memory }] = await this.fire("task_start", {
      system: (this.role?.text ?? harness.system) + describeTools(this.#known),
      memory: this.#memory.map(({ name }) => name),
    });
    const prompt = this.prompt.toLowerCase();
    const skills = harness.skills.filter(({ when }) =>
      when?.some((phrase) => prompt.includes(phrase.toLowerCase())),
    );
    const recalled = named(this.#memory, memory);
    for (const { name } of skills) this.fired(`skills/${name}`, "load");
    for (const { name } of recalled) this.fired(`memory/${name}`, "recall");
    for (const { name, code } of harness.tools) {
      if (code === undefined && this.#toolkit.has(name)) this.fired(`tools/${name}`, "describe");
    }
    return [system, ...[...skills, ...recalled].map(({ text }) => text)].filter(Boolean).join("\n\n");
  }

  async #ask(system: string): Promise<Turn> {
    const known = this.#known;
    this.#offered = known;
    const [{ history, tools }] = await this.fire("step_start", {
      history: [...this.#history],
      tools: known.map(({ name }) => name),
    });
    const offered = named(known, tools);
    this.#offered = offered;
    const final = history[history.length - 1];
    const draft = { last: final.content, append: null, constraint: null, model: this.role?.model ?? null };
    const [{ last, append, constraint, model }] = await this.fire("before_model", draft);
    const said = history.with(-1, { ...final, content: last });
    if (append) said.push({ role: "user", content: append });
    return this.run.ask({
      ...requestOf(this.run.modelOf(model), { system, known, offered, history: said, constraint }),
      temperature: this.run.settings.temperature,
      ...(model !== null && { model }),
      ...(this.role && { agent: this.role.name }),
    });
  }

  async #act({ id, name, arguments: args }: ToolCall, turn: Turn): Promise<void> {
    for (const { refusal, ...call } of await this.fire("before_tool", {
      name,
      arguments: args,
      refusal: null,
    })) {
      const { text, error = false } = refusal === null ? await this.#use(call) : refused(refusal);
      const [{ result }] = await this.fire("after_tool", { call, result: text, error });
      turn.toolCalls.push({ ...(id && { id }), ...call, result, error });
      this.#history.push({ role: "tool", content: result, ...(id && { toolCallId: id }) });
      if (this.run.done) return;
    }
  }

  async #use(call: ToolCall): Promise<ToolResult> {
    const { name } = call;
    if (!this.#offered.some((tool) => tool.name === name)) return refused(`There is no tool ${name}.`);
    return (
      this.#toolkit.get(name)?.run?.(argumentsOf(call), this) ??
      this.run.call(name, looseJson(call.arguments))
    );
  }

  readonly callTask = async (name: string, args: unknown): Promise<ToolResult | null> => {
    const { run } = this;
    if (run.done) return null;
    const spec = run.session.tools.find((tool) => tool.name === name);
    if (!spec || (this.role && spec.final)) return refused(`There is no tool ${name}.`);
    let result = refused("The call was dropped.");
    for (const call of await this.fire("before_tool", {
      name,
      arguments: JSON.stringify(args),
      refusal: null,
    })) {
      if (call.refusal !== null) result = refused(call.refusal);
      else if (!run.done) result = await run.call(name, looseJson(call.arguments));
    }
    return result;
  };

  async delegate(role: SubAgent, task: string): Promise<ToolResult> {
    const { status, answer } = await new Agent(this.run, task, role).loop().catch(overflowed);
    return status === "completed"
      ? { text: answer ?? "" }
      : refused(`${role.name} stopped early: ${status}.`);
  }
}

function overflowed(error: unknown): Ending {
  if (error instanceof ContextOverflow) return { status: "context_overflow", answer: null };
  throw error;
}

function endingOf(error: unknown): Ending {
  return error instanceof Interrupt ? { status: "interrupted", answer: null } : overflowed(error);
}

export async function runLoop(run: Run, prompt: string): Promise<Ending> {
  const agent = new Agent(run, prompt);
  const ending = await agent.loop().catch(endingOf);
  await agent.fire("task_end", ending);
  return ending;
}
