/** What the two OpenAI APIs that we serve have in common. */
import { z } from "zod";
import type { Message, ToolCall, ToolSpec } from "../../core/types.ts";

/** The name that the endpoint lists. Whichever a request gives, the policy answers. */
export const MODEL = "policy";

/** A model call, whichever API it came by. */
export interface Question {
  messages: Message[];
  tools: ToolSpec[];
  mustCall: boolean;
  stop: string[];
  maxTokens?: number;
  /** The reply should be JSON, of this schema if there is one. */
  json?: { schema?: Record<string, unknown>; strict?: boolean | null };
}

export interface Answer {
  id: string;
  content: string;
  calls: Required<ToolCall>[];
  cutOff: boolean;
  promptTokens: number;
  completionTokens: number;
}

/** A request that was understood, and the two forms of its reply. */
export interface Exchange {
  question: Question;
  stream: boolean;
  whole(answer: Answer): object;
  events(answer: Answer): { event?: string; data: string }[];
}

const Part = z.object({
  type: z.enum(["text", "input_text", "output_text"], "only text is supported, not images, audio or files"),
  text: z.string(),
});

export const Text = z
  .preprocess(
    (value) => (typeof value === "string" ? [{ type: "text", text: value }] : value),
    z.array(Part).nullish(),
  )
  .transform((parts) => parts?.map(({ text }) => text).join("\n") ?? "");

export const roleOf = (role: Message["role"] | "developer"): Message["role"] =>
  role === "developer" ? "system" : role;

export const FunctionType = z.literal("function", "only function tools are supported");

export const FunctionFields = z.object({
  name: z.string().min(1),
  description: z.string().nullish(),
  parameters: z.looseObject({ properties: z.record(z.string(), z.any()).optional() }).nullish(),
});

export const specFrom = ({ name, description, parameters }: z.output<typeof FunctionFields>): ToolSpec => ({
  name,
  description: description ?? "",
  parameters: parameters ?? {},
});

export const FormatType = z.enum(["text", "json_object", "json_schema"]);
export const JsonFields = z.object({
  schema: z.record(z.string(), z.unknown()).optional(),
  strict: z.boolean().nullish(),
});

export const ChoiceWord = z.enum(["auto", "none", "required"]);

export function toolFields(
  tools: ToolSpec[],
  choice: z.output<typeof ChoiceWord> | { name: string } | null | undefined,
): Pick<Question, "tools" | "mustCall"> {
  if (choice === "none") return { tools: [], mustCall: false };
  if (typeof choice === "string" || !choice) return { tools, mustCall: choice === "required" };
  return { tools: tools.filter(({ name }) => name === choice.name), mustCall: true };
}

/** A field that asks for something that we cannot give. */
export const unsupported = (instead: string) =>
  z
    .unknown()
    .refine((value) => !value, `this is not supported: ${instead}`)
    .optional();
