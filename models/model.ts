import { basename, isAbsolute } from "node:path";
import type { Constraint, Message, ToolSpec, Turn } from "../core/types.ts";

export interface ModelRequest {
  messages: Message[];
  /** 0 takes the likeliest token. */
  temperature: number;
  maxTokens: number;
  seed: number;
  constraint: Constraint | null;
  /** Only for a model with `nativeTools`. */
  tools?: ToolSpec[];
  /** A JSON Schema for the reply. A model that cannot enforce one ignores it, so check what comes back. */
  schema?: Record<string, unknown>;
}

export type ModelReply = Pick<
  Turn,
  | "text"
  | "calls"
  | "promptIds"
  | "completionIds"
  | "logprobs"
  | "promptTokens"
  | "completionTokens"
  | "finish"
>;

/** The prompt leaves no room for a reply. Nothing is ever cut to make it fit. */
export class ContextOverflow extends Error {
  override name = "ContextOverflow";
}

/** The model works, but will not answer this one request. Any other error means that it is down. */
export class RequestRefused extends Error {
  override name = "RequestRefused";
}

/** One fixed version of a language model. */
export interface Model {
  version: string;
  /** Names the vocabulary of the token ids in its replies; null if it gives none. */
  tokenizer: string | null;
  /** It takes tools in the request and gives calls apart from its text. */
  nativeTools?: boolean;
  /** It cannot enforce a request's `constraint`, and must not be sent one. */
  unconstrained?: boolean;
  generate(request: ModelRequest): Promise<ModelReply>;
}

/** Names a model and its tokenizer in a campaign. A folder goes by its last part, so that it can be moved. */
export const identityOf = (model: string): string => (isAbsolute(model) ? basename(model) : model);
