/** Chat messages to token ids, and decoding constraints to the tokens that they allow. */
import { Template } from "@huggingface/jinja";
import { Tokenizer } from "@huggingface/tokenizers";
import { mapKeyOf } from "../../core/random.ts";
import type { Constraint, Message } from "../../core/types.ts";

export interface TokenizerSource {
  tokenizer: object;
  config: Record<string, unknown>;
  template: string;
  /** Ids that end a reply, besides the tokenizer's own end token. */
  stopIds: number[];
}

/** The tokens that may come next under a constraint. Where there is no such state, any token may. */
export type Allowed = Map<number, Allowed | null>;

/** A date in the prompt would make the same seed give other trajectories on another day. */
const FIXED_DATE = "26 Jul 2024";

const RECENT_TEXTS = 1024;

export class ChatTokenizer {
  readonly stopIds: Set<number>;
  readonly #tokenizer: Tokenizer;
  readonly #template: Template;
  readonly #variables: Record<string, unknown> = { date_string: FIXED_DATE, enable_thinking: false };
  readonly #endId: number;
  readonly #recent = new Map<string, number[]>();

  constructor({ tokenizer, config, template, stopIds }: TokenizerSource) {
    this.#tokenizer = new Tokenizer(tokenizer, config);
    this.#template = new Template(template);
    for (const [name, token] of Object.entries(config)) {
      if (name.endsWith("_token")) this.#variables[name] = (token as { content?: string })?.content ?? token;
    }
    this.#endId = this.#tokenizer.token_to_id(String(this.#variables.eos_token)) ?? stopIds[0];
    this.stopIds = new Set([this.#endId, ...stopIds]);
  }

  /** The samples of a task repeat its prompts and choices, so recent texts are remembered. Do not change the ids. */
  encode(text: string): number[] {
    const key = mapKeyOf(text);
    let ids = this.#recent.get(key);
    if (ids) return ids;
    ids = this.#tokenizer.encode(text, { add_special_tokens: false }).ids as number[];
    if (this.#recent.size >= RECENT_TEXTS) this.#recent.clear();
    this.#recent.set(key, ids);
    return ids;
  }

  decode(ids: number[]): string {
    const options = { skip_special_tokens: true, clean_up_tokenization_spaces: false };
    return ids.length > 0 ? this.#tokenizer.decode(ids, options) : "";
  }

  /** The prompt that asks for the assistant's next message. */
  encodeChat(messages: Message[]): number[] {
    return this.encode(this.#template.render({ ...this.#variables, messages, add_generation_prompt: true }));
  }

  /** The state before a reply's first token. Sampler and trainer both walk it, so their masks agree. */
  compile(constraint: Constraint | null): Allowed | null {
    if (!constraint) return null;
    const root: Allowed = new Map();
    const choices = constraint.choices.map((choice) => [...this.encode(choice), this.#endId]);
    for (const ids of [...choices, ...constraint.prefixes.map((prefix) => this.encode(prefix))]) {
      if (ids.length === 0) return null;
      let state: Allowed | null = root;
      for (const [i, id] of ids.entries()) {
        if (i === ids.length - 1) state?.set(id, null);
        else if (state && !state.has(id)) state.set(id, new Map());
        state = state?.get(id) ?? null;
      }
    }
    return root.size > 0 ? root : null;
  }
}
