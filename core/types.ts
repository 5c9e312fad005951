/** The vocabulary that every folder shares. */

export const SPLITS = ["train", "validation", "test"] as const;
export type Split = (typeof SPLITS)[number];

/** Which step of a cycle made a trajectory. */
export type Origin = "collect" | "screen" | "gate" | "measure" | "import";

/** How an episode ended. Only `error` has no reward: the fault was not the agent's. */
export type Status = "completed" | "truncated" | "turn_limit" | "context_overflow" | "interrupted" | "error";

export interface ToolSpec {
  name: string;
  description: string;
  /** A call that succeeds ends the episode. */
  final?: boolean;
  /** JSON Schema of the arguments. */
  parameters: {
    properties?: Record<string, { type?: string; enum?: unknown[]; description?: string }>;
    required?: string[];
  };
}

export interface ToolCall {
  id?: string;
  name: string;
  /** The JSON text of the arguments; kept as written where it is not valid JSON. */
  arguments: string;
}

export interface Message {
  role: "system" | "user" | "assistant" | "tool";
  content: string;
  toolCalls?: ToolCall[];
  toolCallId?: string;
}

/** The reply is exactly one of `choices`, or starts with one of `prefixes` and goes on freely. */
export interface Constraint {
  choices: string[];
  prefixes: string[];
}

export interface ToolCallRecord extends ToolCall {
  /** Null when the call was never answered. */
  result: string | null;
  error: boolean;
}

/** One model call. Log-prob i belongs to completion id i, after temperature and constraint. */
export interface Turn {
  /** The request as it was sent, after the processors changed it. */
  messages: Message[];
  /** The reply as the model wrote it, before any repair. */
  text: string;
  promptIds: Int32Array | null;
  completionIds: Int32Array | null;
  logprobs: Float32Array | null;
  promptTokens: number | null;
  completionTokens: number | null;
  temperature: number | null;
  constraint: Constraint | null;
  finish: "stop" | "length" | null;
  /** The policy sampled it in this episode: it is not replayed, copied or another model's. */
  sampled: boolean;
  toolCalls: ToolCallRecord[];
}

/** A processor changed something. `turn` is the index of the model call that it led to or followed. */
export interface Effect {
  processor: string;
  hook: string;
  turn: number;
}

/** One episode. */
export interface Trajectory {
  id: string;
  taskId: string;
  /** The task as the agent was given it. */
  prompt: string;
  split: Split;
  cycle: number;
  /** Tells repeated runs of one task apart. */
  sample: number;
  origin: Origin;
  harnessVersion: string;
  modelVersion: string;
  /** Names the vocabulary of the token ids; null when unknown or when there are none. */
  tokenizer: string | null;
  status: Status;
  /** Null when nothing scored the episode. */
  reward: number | null;
  success: boolean | null;
  /** Why the verifier gave this reward, or what the error was. */
  feedback: string | null;
  /** The reply that the verifier wanted, where it tells. */
  expected: string | null;
  turns: Turn[];
  effects: Effect[];
  /** Messages that came after the last reply, which no model call saw. */
  closing?: Message[];
}

/** One proposed harness edit and what became of it. Keyed by `id`. */
export interface CandidateRecord {
  id: string;
  cycle: number;
  parentVersion: string;
  harnessVersion: string;
  /** A short name for the edit. */
  edit: string;
  shipped: boolean;
  reason: string;
  /** JSON text. */
  manifest: string;
  /** Validation pairs that the gate saw, and their mean reward difference. */
  pairs: number;
  effect: number | null;
}

/** One model update. Keyed by `cycle` and `modelVersion`. */
export interface UpdateRecord {
  cycle: number;
  parentVersion: string;
  modelVersion: string;
  served: boolean;
  reason: string;
  groups: number;
  crossHarnessGroups: number;
  episodes: number;
  steps: number;
  /** Tokens that went through the model, and those among them that carried loss. */
  tokens: number;
  lossTokens: number;
  loss: number;
  clipFraction: number;
  /** Largest gap between a trainer's and a sampler's log-prob under the same weights. */
  mismatch: number | null;
}

/** One finished cycle. Keyed by `cycle`. Test figures are null where the split was not measured. */
export interface CycleRecord {
  cycle: number;
  harnessVersion: string;
  modelVersion: string;
  trainReward: number | null;
  testReward: number | null;
  testSuccess: number | null;
  /** What evolution and training did, each in a sentence. */
  harnessNote: string | null;
  modelNote: string | null;
  /** Prompt and completion tokens of all of the cycle's model calls. */
  tokens: number;
  seconds: number;
}
