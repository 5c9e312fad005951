/** An episode's turns: what was new in each request, what processors did, the reply, and its tool calls. */
import { carriesLoss } from "../../../buffer/codec.ts";
import type { Effect, Message, ToolCall, Trajectory, Turn } from "../../../core/types.ts";
import type { ChatTokenizer } from "../../../models/embedded/tokenizer.ts";
import { percent } from "../../text.ts";
import { type Content, clipped, counted, type Html, html, note, short, visible, whole } from "../html.ts";
import { type Token, tokensOf } from "../tokens.ts";

export interface Reading {
  /** The most characters of one text, and the most turns, messages or calls in one list. */
  characters: number;
  items: number;
  tokenizer: ChatTokenizer | null;
}

const MAX_MARKED_TOKENS = 600;
const BEFORE_REPLY = new Set(["task_start", "step_start", "before_model", "load", "recall", "describe"]);

/** Both ends of a long list. */
function ends<T>(
  items: T[],
  limit: number,
  noun: string,
  show: (item: T, index: number) => Content,
): Content {
  if (items.length <= limit) return items.map(show);
  const tail = items.length - limit / 2;
  return [
    items.slice(0, limit / 2).map(show),
    note(`${counted(items.length - limit, noun)} left out`),
    items.slice(tail).map((item, i) => show(item, tail + i)),
  ];
}

const bubble = (kind: string, label: Content, body: Content): Html =>
  html`<div class="message ${kind}"><p>${label}</p><pre>${body}</pre></div>`;

const callText = ({ name, arguments: args }: ToolCall): string => `${name} ${args}`;

function effectsOf(effects: Effect[]): Content {
  const chip = ({ processor, hook }: Effect): Html =>
    html`<li><b>${short(processor, 60)}</b> ${short(hook, 30)}</li>`;
  const more = effects.length > 20 && html`<li>${effects.length - 20} more</li>`;
  return (
    effects.length > 0 &&
    html`<ul class="effects" aria-label="Processor effects">${effects.slice(0, 20).map(chip)}${more}</ul>`
  );
}

function tokenOf({ text: piece, probability, trained }: Token): Html {
  // The token that ends a reply has no text.
  const text = visible(piece) || "∎";
  if (!trained) return html`<span class="forced">${text}</span>`;
  return html`<mark${probability < 0.5 && html` class="unlikely"`} title="p = ${percent(probability)}">${text}</mark>`;
}

function replyOf(trajectory: Trajectory, turn: Turn, { characters, tokenizer }: Reading): Html {
  const trains = trajectory.split === "train" && trajectory.reward !== null && carriesLoss(turn);
  const count = turn.completionIds?.length ?? 0;
  const tokens = trains && tokenizer && count <= MAX_MARKED_TOKENS && tokensOf(trajectory, turn, tokenizer);
  const text = clipped(
    [turn.text, ...(turn.calls ?? []).map(callText)].filter(Boolean).join("\n") || "(no text)",
    characters,
  );
  const loss = tokens
    ? `${tokens.filter(({ trained }) => trained).length} of ${counted(count, "token")} carry loss`
    : `${counted(count, "token")} carry loss${turn.constraint ? ", less any forced" : ""}`;
  const remarks = [
    turn.agent && `sub-agent ${short(turn.agent, 40)}`,
    turn.model && `model ${short(turn.model, 40)}`,
    turn.replayed && "replayed",
    turn.constraint && "constrained",
    turn.finish === "length" && "cut off",
    trains ? loss : "no loss",
  ];
  const label = ["assistant", html`<span>${remarks.filter(Boolean).join(" · ")}</span>`];
  return bubble(
    "assistant",
    label,
    tokens ? tokens.map(tokenOf) : trains ? html`<mark>${text}</mark>` : text,
  );
}

/** Of messages that follow a turn, those that its reply and its tool results have not shown already. */
function unseen(messages: Message[], turn: Turn | undefined): Message[] {
  const results = new Set(turn?.toolCalls.map(({ result }) => result));
  const joined = [...results].join("\n");
  return messages.filter(({ role, content }) =>
    role === "assistant" ? content !== turn?.text : !results.has(content) && (content !== joined || !turn),
  );
}

export function transcriptOf(trajectory: Trajectory, reading: Reading): Content {
  const { turns, effects, closing = [] } = trajectory;
  const { characters, items } = reading;
  const said = (messages: Message[]): Content =>
    ends(messages, items, "message", ({ role, content, toolCalls = [] }) =>
      bubble("said", role, clipped(content || toolCalls.map(callText).join("\n"), characters)),
    );

  function requestOf({ messages }: Turn, index: number): Content {
    const before = turns[index - 1];
    const changed = before
      ? before.messages.findIndex(({ content }, i) => content !== messages[i]?.content)
      : 0;
    if (changed < 0) return said(unseen(messages.slice(before.messages.length), before));
    const earlier = messages.slice(changed, -1);
    const title = before ? `History rewritten, with ${whole(changed)} kept at the start` : "Context";
    return [
      (before || earlier.length > 0) &&
        html`<details data-key="${trajectory.id} ${index}"><summary>${title}: ${counted(earlier.length, "message")}</summary>${said(earlier)}</details>`,
      said(unseen(messages.slice(-1), before)),
    ];
  }

  function turnOf(turn: Turn, index: number): Html {
    const own = effects.filter((effect) => effect.turn === index);
    const calls = ends(turn.toolCalls, items, "call", (call) =>
      bubble(
        call.error ? "tool error" : "tool",
        [
          call.error ? "✗ tool error" : "tool",
          html`<span><samp>${clipped(callText(call), characters / 4)}</samp></span>`,
        ],
        call.result === null ? "(never answered)" : clipped(call.result, characters),
      ),
    );
    return html`<div class="turn"><h3>Turn ${index}</h3>${requestOf(turn, index)}${effectsOf(own.filter(({ hook }) => BEFORE_REPLY.has(hook)))}${replyOf(trajectory, turn, reading)}${effectsOf(own.filter(({ hook }) => !BEFORE_REPLY.has(hook)))}${calls}</div>`;
  }
  return [
    turns.length === 0 && [note("The model was never called."), effectsOf(effects)],
    ends(turns, items, "turn", turnOf),
    said(unseen(closing, turns.at(-1))),
  ];
}
