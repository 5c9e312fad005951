/** A stand-in for the model, for checks that must cost no model call. */
import type { Turn } from "../core/types.ts";
import type { Model, ModelReply } from "../models/model.ts";

export type Reply = Pick<Turn, "text" | "calls">;

/** Gives the replies in order, whatever it is asked. */
export function reciter(replies: Reply[]): Model {
  const left = [...replies];
  const counts = {
    promptIds: null,
    completionIds: null,
    logprobs: null,
    promptTokens: 0,
    completionTokens: 0,
  };
  async function generate(): Promise<ModelReply> {
    const { text = "", calls } = left.shift() ?? {};
    return { ...counts, text, calls, finish: "stop" };
  }
  return { version: "smoke", tokenizer: null, generate };
}
