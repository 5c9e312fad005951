import type { Constraint, Message, Turn } from "../core/types.ts";

export interface ModelRequest {
  messages: Message[];
  /** 0 takes the likeliest token. */
  temperature: number;
  maxTokens: number;
  seed: number;
  constraint: Constraint | null;
}

export type ModelReply = Pick<
  Turn,
  "text" | "promptIds" | "completionIds" | "logprobs" | "promptTokens" | "completionTokens" | "finish"
>;

/** The prompt leaves no room for a reply. Nothing is ever cut to make it fit. */
export class ContextOverflow extends Error {
  override name = "ContextOverflow";
}

/** One fixed version of a language model. */
export interface Model {
  version: string;
  /** Names the vocabulary of the token ids in its replies; null if it gives none. */
  tokenizer: string | null;
  generate(request: ModelRequest): Promise<ModelReply>;
}
