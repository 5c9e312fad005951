/** One episode of the user's program as our endpoint sees it: its model calls and tool calls, one at a time. */
import PQueue from "p-queue";
import { redact } from "../../core/secrets.ts";
import type { Constraint, Message, ToolCall, ToolCallRecord, ToolSpec, Turn } from "../../core/types.ts";
import { ContextOverflow, RequestRefused } from "../../models/model.ts";
import type { ToolResult } from "../../tasks/environment.ts";
import { specOf } from "../components.ts";
import { type Episode, type Events, fire, type Hook, Interrupt } from "../hooks.ts";
import { describeTools, looseJson, parseCalls } from "../protocol.ts";
import { requestOf } from "../request.ts";
import { type Ending, type Run, tokensOf } from "../run.ts";
import type { Answer, Question } from "./api.ts";

/** What processors are told of a call. */
type Seen = Pick<Episode, "turn" | "tools" | "history">;

class EpisodeOver extends Error {
  override message = "The episode is over.";
}

function inWords({ schema }: NonNullable<Question["json"]>): Message {
  const form = schema ? `JSON of this schema: ${JSON.stringify(schema)}` : "a JSON object.";
  return { role: "user", content: `Reply with only ${form}` };
}

export class Conversation {
  /** Set where a limit ended the episode, or something on our side failed. Either stops the program. */
  ending: Ending | null = null;
  failure: { error: unknown } | null = null;
  /** The program's last model call did not fit the context. */
  overflowed = false;
  last: Answer | null = null;
  readonly #stop = new AbortController();
  readonly signal = this.#stop.signal;
  /** A turn's seed and its replay go by its place, so calls that come together take turns. */
  readonly #queue = new PQueue({ concurrency: 1 });
  /** Replies that held calls as text, by the id of the first. Sent back as written, they keep their tokens. */
  readonly #written = new Map<string, string>();
  /** Tool calls that came before any model call. They are stored with the first. */
  readonly #early: ToolCallRecord[] = [];

  constructor(
    readonly run: Run,
    readonly prompt: string,
  ) {}

  /** The task's tools, in the harness's words. */
  tools(): ToolSpec[] {
    const { session, settings, effects, turns } = this.run;
    return session.tools.map((original) => {
      const worded = settings.harness.tools.find(({ name }) => name === original.name);
      if (worded) effects.push({ processor: `tools/${worded.name}`, hook: "describe", turn: turns.length });
      return worded ? specOf(worded, original) : original;
    });
  }

  ask = (question: Question): Promise<Answer> => this.#inTurn(() => this.#ask(question));

  call = (name: string, args: string): Promise<ToolResult> => this.#inTurn(() => this.#call(name, args));

  /** Drops the calls that wait, and sees the one under way to its end, since it may fail. */
  async settle(): Promise<void> {
    this.#stop.abort();
    await this.#queue.onIdle();
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.#queue.add(async () => {
      if (this.signal.aborted) throw new EpisodeOver();
      try {
        return await work();
      } catch (error) {
        // These are the program's to deal with.
        if (error instanceof ContextOverflow || error instanceof RequestRefused) throw error;
        if (error instanceof Interrupt) this.ending = { status: "interrupted", answer: null };
        else if (!(error instanceof EpisodeOver)) this.failure = { error };
        this.#stop.abort();
        throw new EpisodeOver();
      }
    });
  }

  async #fire<H extends Hook>(hook: H, event: Events[H], seen: Seen): Promise<Events[H]> {
    const { settings, effects } = this.run;
    const tokens = tokensOf(this.run);
    const task = { id: settings.task.id, prompt: this.prompt };
    const episode = { ...seen, task, agent: null, memory: [], maxTurns: settings.maxTurns, tokens };
    return (await fire(settings.harness.chain, hook, event, episode, effects))[0];
  }

  /** Also takes from the messages the results of tools that the program ran itself. */
  #historyOf(messages: Message[]): Message[] {
    const open = this.run.turns.flatMap(({ toolCalls }) => toolCalls).filter(({ result }) => result === null);
    return messages.map((message) => {
      const answered = message.toolCallId && open.find(({ id }) => id === message.toolCallId);
      if (answered) answered.result = message.content;
      const content = this.#written.get(message.toolCalls?.[0]?.id ?? "");
      return content === undefined ? message : { role: "assistant", content };
    });
  }

  async #ask({ messages, tools, mustCall, stop, maxTokens, json }: Question): Promise<Answer> {
    const { run } = this;
    const hidden = ({ content, ...rest }: Message): Message => ({
      ...rest,
      content: redact(content, run.settings.secrets ?? []),
    });
    const all = this.#historyOf(messages.map(hidden));
    const place = run.turns.length;
    if (run.done || place >= run.settings.maxTurns) {
      this.ending = { status: run.done ? "completed" : "turn_limit", answer: null };
      throw new EpisodeOver();
    }
    const finals = run.session.tools.filter(({ final }) => final).map(({ name }) => name);
    const [system, history] = all[0].role === "system" ? [all[0].content, all.slice(1)] : ["", all];
    const seen = {
      turn: place,
      history,
      tools: tools.map((tool) => ({ ...tool, final: finals.includes(tool.name) })),
    };
    await this.#fire("step_start", { history, tools: tools.map(({ name }) => name) }, seen);
    const forced: Constraint = { choices: [], prefixes: tools.map(({ name }) => `${name}(`) };
    const draft = { last: "", append: null, constraint: mustCall ? forced : null, model: null };
    const { constraint, model } = await this.#fire("before_model", draft, seen);
    const request = requestOf(run.modelOf(model), {
      system: system + describeTools(tools),
      known: tools,
      offered: tools,
      history: json ? [...history, inWords(json)] : history,
      constraint,
    });
    const schema = json?.strict && !request.constraint ? json.schema : undefined;
    const turn = await run
      .ask(
        { ...request, temperature: run.settings.temperature, ...(model !== null && { model }) },
        { maxTokens, schema },
      )
      .catch((error) => {
        this.overflowed = error instanceof ContextOverflow;
        throw error;
      });
    this.overflowed = false;
    this.last = await this.#answer(turn, stop, seen);
    return this.last;
  }

  /** The turn keeps all that was sampled. The program gets the text up to its first stop sequence. */
  async #answer(turn: Turn, stop: string[], seen: Seen): Promise<Answer> {
    const text = stop.reduce((rest, sequence) => rest.split(sequence)[0], turn.text);
    const cutOff = turn.finish === "length" && text === turn.text;
    // An SDK throws on a call of a tool that it never offered, so such a line stays text.
    const callsIn = (lines: string): ToolCall[] =>
      parseCalls(lines, seen.tools).filter(({ name }) => seen.tools.some((tool) => tool.name === name));
    const reply = { content: text, calls: turn.calls ?? callsIn(text), cutOff, followUp: null, train: true };
    const { content, calls: made, train } = await this.#fire("after_model", reply, seen);
    turn.sampled &&= train;
    const calls = made.map((call, i) => ({ ...call, id: call.id ?? `call_${seen.turn}_${i}` }));
    turn.toolCalls.push(...this.#early.splice(0));
    turn.toolCalls.push(...calls.map((call) => ({ ...call, result: null, error: false })));
    const isText = made.length > 0 && !made[0].id;
    if (isText) this.#written.set(calls[0].id, content);
    const prose = (): string[] => content.split("\n").filter((line) => callsIn(line).length === 0);
    return {
      id: `turn-${seen.turn}`,
      content: isText ? prose().join("\n").trim() : content,
      calls,
      cutOff,
      promptTokens: turn.promptTokens ?? 0,
      completionTokens: turn.completionTokens ?? 0,
    };
  }

  async #call(name: string, args: string): Promise<ToolResult> {
    const { run } = this;
    if (run.done) return { text: "The task has ended.", error: true, done: true };
    const seen = { turn: Math.max(0, run.turns.length - 1), tools: [], history: [] };
    const { refusal, ...call } = await this.#fire(
      "before_tool",
      { name, arguments: args, refusal: null },
      seen,
    );
    const objection = run.session.tools.some((tool) => tool.name === name)
      ? refusal
      : `There is no tool ${name}.`;
    const { text, error = false } =
      objection === null ? await run.call(name, looseJson(args)) : { text: objection, error: true };
    const { result } = await this.#fire("after_tool", { call, result: text, error }, seen);
    const records = run.turns.at(-1)?.toolCalls ?? this.#early;
    const asked = records.find((record) => record.name === name && record.result === null);
    if (asked) Object.assign(asked, { result, error });
    else records.push({ ...call, result, error });
    return { text: result, error, done: run.done };
  }
}
