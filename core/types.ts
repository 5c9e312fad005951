/** The vocabulary that every folder shares. */

export const SPLITS = ["train", "validation", "test"] as const;
export type Split = (typeof SPLITS)[number];

/** What a campaign may improve: both parts of the agent, one of them, or neither. */
export const MODES = ["co-evolve", "harness-only", "model-only", "frozen"] as const;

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
  /** The tools that the request offered natively. In the text protocol, the system prompt holds them. */
  tools?: ToolSpec[];
  /** The name of the model that answered, unless it was the policy, and of the sub-agent that asked. */
  model?: string;
  agent?: string;
  /** The reply as the model wrote it, before any repair, and its native tool calls. */
  text: string;
  calls?: ToolCall[];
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
  /** The reply was taken from another episode, and cost no model call. */
  replayed: boolean;
  toolCalls: ToolCallRecord[];
}

/** A processor changed something, or another component was used. `turn` is the index of the model call that it led to or followed. */
export interface Effect {
  processor: string;
  hook: string;
  turn: number;
}

/** One episode. */
export interface Trajectory {
  id: string;
  taskId: string;
  /** Changes with the task and its verifier. Absent where unknown. */
  taskVersion?: string;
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

/** What was decided about a candidate, and on what evidence. */
export interface Decision {
  shipped: boolean;
  /** Where it was decided. Only `gate` has seen validation tasks. */
  stage: "critic" | "screen" | "gate";
  reason: string;
  /** The validation pairs: their number, and as JSON the [candidate, incumbent] trajectory ids of each. */
  pairs: number;
  pairIds: string;
  /** The mean reward difference and its interval. Stopping early biases the mean: it is not a score. */
  effect: number | null;
  effectLow: number | null;
  effectHigh: number | null;
  /** The candidate's model calls, and those that replay answered instead. */
  callsSpent: number;
  callsSaved: number;
}

/** One proposed harness edit and what became of it. Keyed by `id`. */
export interface CandidateRecord extends Decision {
  id: string;
  cycle: number;
  parentVersion: string;
  /** Null if the edit made no valid harness. */
  harnessVersion: string | null;
  /** A short name for the edit. */
  edit: string;
  /** JSON text. */
  manifest: string;
  /** A unified diff, cut short if it is long. */
  diff?: string | null;
  risk?: string | null;
  /** The version that is served if it ships: its own, or that of the router that holds it. */
  serves?: string | null;
  /** Set where it passed the gate and its risk needs a person's decision. */
  approval?: "waiting" | "approved" | "refused" | null;
  /** How its manifest's predictions fared on the first train batch that it served. */
  verdict?: "effective" | "partly effective" | "mixed" | "ineffective" | "harmful" | "untested" | null;
  fixPrecision?: number | null;
  fixRecall?: number | null;
  regressionPrecision?: number | null;
  regressionRecall?: number | null;
}

/** One call of the meta-agent's model, or one run of its command. Keyed by `id`. */
export interface MetaCall extends Pick<Turn, "finish" | "promptTokens" | "completionTokens"> {
  id: string;
  cycle: number;
  stage: "digester" | "planner" | "evolver" | "critic" | "command";
  /** The messages as JSON, or the command's task. */
  request: string;
  reply: string;
}

/** What one role's model calls came to in one cycle. Keyed by `cycle` and `role`. */
export interface UsageRecord {
  cycle: number;
  role: string;
  calls: number;
  promptTokens: number;
  completionTokens: number;
  /** Null where the config gives no price. */
  cost: number | null;
}

/** A task, or how it is scored, has changed since its campaign first met it. Keyed by `taskId`. */
export interface RevisedTask {
  taskId: string;
  /** The first cycle after its latest change. */
  cycle: number;
}

/** One model update. Keyed by `cycle` and `modelVersion`. */
export interface UpdateRecord {
  cycle: number;
  parentVersion: string;
  modelVersion: string;
  served: boolean;
  reason: string;
  groups: number;
  /** The groups that span harness versions, and those that have a signal only because they do. */
  crossHarnessGroups: number;
  crossOnlyGroups: number;
  episodes: number;
  steps: number;
  /** Tokens that went through the model, and those among them that carried loss. */
  tokens: number;
  lossTokens: number;
  /** These are null where an outside trainer reports nothing. */
  loss: number | null;
  clipFraction: number | null;
  /** The mean k3 estimate of how far the model has moved from the ones that sampled. */
  kl: number | null;
  /** As JSON, the mean ratio by the age of the episode in cycles. */
  ratioByAge: string;
  /** Largest gap between a trainer's and a sampler's log-prob under the same weights. */
  mismatch: number | null;
}

/** One finished cycle. Keyed by `cycle`. Test figures are null where the split was not measured. */
export interface CycleRecord {
  cycle: number;
  harnessVersion: string;
  modelVersion: string;
  /** The model that has done best on validation so far; each update is tested against it. */
  bestModelVersion: string;
  trainReward: number | null;
  testReward: number | null;
  testSuccess: number | null;
  /** Test episodes with the status `error`. They count as failures. */
  testErrors: number | null;
  /** What evolution and training did, each in a sentence. */
  harnessNote: string | null;
  modelNote: string | null;
  /** Prompt and completion tokens of all of the cycle's model calls. */
  tokens: number;
  seconds: number;
}
