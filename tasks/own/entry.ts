import type { Split } from "../../core/types.ts";

/** A task as a file or a module gives it. Text that it does not give is empty. */
export interface Entry {
  place: string;
  id: string;
  prompt: string;
  answer: string;
  /** The answer was a list or an object, and is its JSON. */
  nested: boolean;
  split?: Split;
  /** All its fields. */
  data: Record<string, unknown>;
  attachment?: { folder: string; name: string };
  /** Why it cannot run. */
  refusal?: string;
}
