/**
 * How tool calls reach a model: natively, or as text for any chat model, one call a line, written
 * `name(argument="value")`.
 */
import type { Message, ToolCall, ToolSpec } from "../core/types.ts";

const CALL_LINE = /^([A-Za-z_][\w.-]*)\((.*)\)$/s;
/** A quoted string, a bracket or comma, or a run of anything else. */
const PIECE = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[[\]{},]|[^[\]{},"']+|["']/g;

function parameterNames(tool: ToolSpec | undefined): string[] {
  return Object.keys(tool?.parameters.properties ?? {});
}

export function describeTools(tools: ToolSpec[]): string {
  if (tools.length === 0) return "";
  const lines = tools.map((tool) => `${tool.name}(${parameterNames(tool).join(", ")}): ${tool.description}`);
  return `\n\nTools:\n${lines.join("\n")}\nTo use a tool, reply with only the call: tool(argument="value")`;
}

export function formatCall(name: string, args: Record<string, unknown>): string {
  const pairs = Object.entries(args).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  return `${name}(${pairs.join(", ")})`;
}

function splitArguments(text: string): string[] {
  const parts = [""];
  let depth = 0;
  for (const [piece] of text.matchAll(PIECE)) {
    if (piece === "[" || piece === "{") depth++;
    if (piece === "]" || piece === "}") depth--;
    if (piece === "," && depth === 0) parts.push("");
    else parts[parts.length - 1] += piece;
  }
  return parts.map((part) => part.trim()).filter(Boolean);
}

/** The value of JSON text; any other text stands for itself, less single quotes around it. */
export function looseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text.replace(/^'(.*)'$/, "$1");
  }
}

/** The lines of a reply that are calls. Arguments may be named or in order. */
export function parseCalls(reply: string, tools: ToolSpec[]): ToolCall[] {
  if (tools.length === 0) return [];
  return reply.split("\n").flatMap((line) => {
    const [, name, inside] = CALL_LINE.exec(line.trim()) ?? [];
    if (name === undefined) return [];
    const names = parameterNames(tools.find((tool) => tool.name === name));
    const entries = splitArguments(inside).map((part, i) => {
      const [, key = names[i] ?? String(i), value = part] = /^([\w.-]+)\s*=\s*(.*)$/s.exec(part) ?? [];
      return [key, looseJson(value)];
    });
    return { name, arguments: JSON.stringify(Object.fromEntries(entries)) };
  });
}

/** The arguments of a call, or none if they are not a JSON object. */
export function argumentsOf(call: Pick<ToolCall, "arguments">): Record<string, unknown> {
  const value = looseJson(call.arguments);
  return typeof value === "object" && value !== null && !Array.isArray(value) ? { ...value } : {};
}

/** A message's text, with its native calls written out. Calls without an id are in the text already. */
export function plainText({ content, toolCalls = [] }: Pick<Message, "content" | "toolCalls">): string {
  const native = toolCalls.filter(({ id }) => id).map((call) => formatCall(call.name, argumentsOf(call)));
  return [content, ...native].filter(Boolean).join("\n");
}

/** Neighbours of one role merge: many templates demand it. */
function append(chat: Message[], message: Message): void {
  const role = message.role === "tool" ? "user" : message.role;
  const last = chat.at(-1);
  if (last?.role === role && !last.toolCalls) last.content += `\n\n${plainText(message)}`;
  else chat.push({ role, content: plainText(message) });
}

/** Tool results become user messages. */
export function asPlainChat(messages: readonly Message[]): Message[] {
  const chat: Message[] = [];
  for (const message of messages) append(chat, message);
  return chat;
}

/** Each native call is followed by exactly one result, as the APIs demand, whatever processors did. */
export function asNativeChat(messages: readonly Message[]): Message[] {
  const chat: Message[] = [];
  let results: Message[] = [];
  for (const [i, message] of messages.entries()) {
    const calls = message.toolCalls?.filter(({ id }) => id) ?? [];
    if (calls.length === 0) {
      if (!results.includes(message)) append(chat, message);
      continue;
    }
    let end = i + 1;
    while (messages[end]?.role === "tool") end++;
    results = messages.slice(i + 1, end).filter((m) => calls.some(({ id }) => id === m.toolCallId));
    const toolCalls = calls.map((call) => ({
      id: call.id,
      name: call.name,
      arguments: JSON.stringify(argumentsOf(call)),
    }));
    chat.push({ role: "assistant", content: message.content, toolCalls });
    for (const { id } of calls) {
      const texts = results.filter(({ toolCallId }) => toolCallId === id).map(({ content }) => content);
      chat.push({
        role: "tool",
        content: texts.length > 0 ? texts.join("\n\n") : "(not run)",
        toolCallId: id,
      });
    }
  }
  return chat;
}
