/** Tool calls as text, for any chat model: one call a line, written `name(argument="value")`. */
import type { Message, ToolCall, ToolSpec } from "../core/types.ts";

const CALL_LINE = /^([A-Za-z_][\w.-]*)\((.*)\)$/;
/** A quoted string, a bracket or comma, or a run of anything else. */
const PIECE = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[[\]{},]|[^[\]{},"']+|["']/g;

export function parameterNames(tool: ToolSpec | undefined): string[] {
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
      const [, key = names[i] ?? String(i), value = part] = /^([\w.-]+)\s*=\s*(.*)$/.exec(part) ?? [];
      return [key, looseJson(value)];
    });
    return { name, arguments: JSON.stringify(Object.fromEntries(entries)) };
  });
}

/** Tool results become user messages, and neighbours of one role merge: many templates demand it. */
export function asPlainChat(messages: readonly Message[]): Message[] {
  const chat: Message[] = [];
  for (const message of messages) {
    const role = message.role === "tool" ? "user" : message.role;
    const last = chat.at(-1);
    if (last?.role === role) last.content += `\n\n${message.content}`;
    else chat.push({ role, content: message.content });
  }
  return chat;
}
