/** What every format is read into, and the pieces that the formats share. */
import { z } from "zod";
import type { Message, Split, Status, ToolCallRecord, Trajectory, Turn } from "../../core/types.ts";
import { MAX_REWARD } from "../validate.ts";

/** Each turn lists the whole conversation before it, so memory grows with the square of this. */
const MAX_MESSAGES = 5000;

/** One episode of another tool. */
export interface Run extends Pick<Trajectory, "turns" | "closing"> {
  /** The task's name in its source. */
  task: string;
  /** Where that name is unique. Null for a name such as 0, which means something only within its file. */
  scope: string | null;
  /** Set where nothing in the record tells it from another trial with the same text. */
  anonymous?: boolean;
  /** Set where the user, not a benchmark, chose the task names. */
  userNamed?: boolean;
  prompt: string;
  reward?: number | null;
  success?: boolean | null;
  status?: Status;
  feedback?: string | null;
  sample?: number | null;
  split?: Split | null;
  harness?: string | null;
  model?: string | null;
  tokenizer?: string | null;
}

export interface Format {
  name: string;
  /** The fields by which a record is recognised. */
  marks: string[];
  read(record: unknown, path: string): Run;
}

export interface Said extends Message {
  /** Of a reply: what is known of its model call. Null makes it mere context. */
  turn?: Partial<Turn> | null;
  /** Of a tool's answer: whether it failed, where the file says. */
  error?: boolean | null;
}

const UNKNOWN = { promptIds: null, completionIds: null, logprobs: null, temperature: null, constraint: null };

/** Makes a turn of each reply, and gives each tool call its answer. */
export function conversationOf(said: Said[]): Pick<Run, "turns" | "closing" | "prompt"> {
  if (said.length > MAX_MESSAGES)
    throw new Error(`it has ${said.length} messages, and the limit is ${MAX_MESSAGES}`);
  const [messages, turns]: [Message[], Turn[]] = [[], []];
  let open: ToolCallRecord[] = [];
  let replied = 0;
  for (const { turn, error, ...message } of said) {
    if (message.role === "assistant" && turn !== null) {
      const toolCalls = (message.toolCalls ?? []).map((call) => ({ ...call, result: null, error: false }));
      const known = {
        ...UNKNOWN,
        messages: [...messages],
        text: message.content,
        finish: null,
        sampled: true,
        replayed: false,
        ...turn,
      };
      const { promptIds, completionIds, logprobs } = known;
      if (logprobs && completionIds && logprobs.length !== completionIds.length) {
        throw new Error(
          `reply ${turns.length + 1} has ${logprobs.length} log-probs for ${completionIds.length} token ids`,
        );
      }
      turns.push({
        toolCalls,
        ...known,
        promptTokens: turn?.promptTokens ?? promptIds?.length ?? null,
        completionTokens: turn?.completionTokens ?? completionIds?.length ?? null,
      });
      open = [...toolCalls, ...open];
      replied = messages.length + 1;
    } else if (message.role === "tool") {
      // Some tools repeat call ids, and some give none: the latest reply's calls come first.
      const { toolCallId: id, content } = message;
      const call = open.find((call) => (id ? call.id === id : turns.at(-1)?.toolCalls.includes(call)));
      if (call) Object.assign(call, { result: content, error: error ?? /^error\b/i.test(content) });
      open = open.filter((other) => other !== call);
    }
    messages.push(message);
  }
  const prompt = messages.find(({ role }) => role === "user")?.content ?? "";
  return { turns, closing: messages.slice(replied), prompt };
}

/** For a file that counts tokens only for the whole episode: they go on its last turn. */
export function addTotals(
  turns: Turn[],
  promptTokens?: number | null,
  completionTokens?: number | null,
): void {
  const last = turns.at(-1);
  if (!last || !promptTokens || turns.some((turn) => turn.promptTokens !== null)) return;
  Object.assign(last, { promptTokens, completionTokens: completionTokens ?? null });
}

/** Empty lists count as absent. One pass over a list is much quicker than a schema for each item. */
function numbers<A>(Type: new (items: number[]) => A, valid: (item: unknown) => boolean, error: string) {
  return z
    .custom<number[]>((list) => Array.isArray(list) && list.every(valid), { error })
    .nullish()
    .transform((list) => (list?.length ? new Type(list) : null));
}

export const tokenIds = numbers(
  Int32Array,
  (id) => typeof id === "number" && id >= 0 && id === (id | 0),
  "expected a list of token ids",
);
export const logprobs = numbers(Float32Array, Number.isFinite, "expected a list of numbers");
export const count = z.int32().min(0).nullish();
export const reward = z.number().min(-MAX_REWARD).max(MAX_REWARD).nullish();
export const label = z.union([z.string().min(1), z.int().transform(String)], {
  error: "expected text or a whole number",
});

/** Text, or a list of parts of which the text is kept and the others, such as images, are named. */
export const content = z
  .union([z.string(), z.array(z.object({ type: z.string().optional(), text: z.string().nullish() }))], {
    error: "expected text or a list of parts",
  })
  .nullish()
  .transform((value) =>
    typeof value === "string" ? value : (value ?? []).map(({ type, text }) => text ?? `[${type}]`).join("\n"),
  );

export const role = z
  .string()
  .toLowerCase()
  .pipe(z.enum(["system", "developer", "user", "assistant", "tool", "function"]))
  .transform((name) => (name === "developer" ? "system" : name === "function" ? "tool" : name));

/** A tool's arguments as JSON text. */
export const argumentsText = z
  .unknown()
  .optional()
  .transform((value) => (typeof value === "string" ? value : JSON.stringify(value ?? {})));
