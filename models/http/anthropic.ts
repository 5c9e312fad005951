/** Anthropic's Messages API. It takes no seed or temperature, and gives no token ids. */
import Anthropic from "@anthropic-ai/sdk";
import { jsonSchemaOutputFormat } from "@anthropic-ai/sdk/helpers/json-schema";
import { fetch } from "undici";
import type { Message } from "../../core/types.ts";
import { dispatcher } from "./client.ts";
import { bodyOf, type Dialect, NO_IDS } from "./dialect.ts";
import { type Endpoint, urlOf } from "./settings.ts";

function blocksOf({ content, toolCalls = [], toolCallId }: Message): Anthropic.ContentBlockParam[] {
  if (toolCallId) return [{ type: "tool_result", tool_use_id: toolCallId, content }];
  const uses = toolCalls.map(({ id = "", name, arguments: json }) => ({
    type: "tool_use" as const,
    id,
    name,
    input: JSON.parse(json),
  }));
  // The API refuses both blank text and an empty message.
  if (content.trim()) return [{ type: "text", text: content }, ...uses];
  return uses.length > 0 ? uses : [{ type: "text", text: "(nothing)" }];
}

function wireOf(messages: Message[]): Anthropic.MessageParam[] {
  const wire: { role: "user" | "assistant"; content: Anthropic.ContentBlockParam[] }[] = [];
  for (const message of messages.filter(({ role }) => role !== "system")) {
    const role = message.role === "assistant" ? "assistant" : "user";
    if (wire.at(-1)?.role !== role) wire.push({ role, content: [] });
    wire[wire.length - 1].content.push(...blocksOf(message));
  }
  return wire;
}

export function anthropic(endpoint: Endpoint, key: string | undefined): Dialect {
  const client = new Anthropic({
    baseURL: urlOf(endpoint),
    // Without a key, it would take one from the environment.
    apiKey: key ?? "none",
    // Its retries cover neither a stalled body nor broken JSON, and would not count against a rate limit.
    maxRetries: 0,
    timeout: Math.ceil(1000 * endpoint.timeout) + 1000,
    // A redirect would carry the key to another address.
    fetch: ((url: string, init: object) =>
      fetch(url, { ...init, dispatcher, redirect: "manual" })) as unknown as typeof globalThis.fetch,
  });
  return {
    constrains: false,
    async send({ messages, maxTokens, tools, schema }, signal) {
      const format = schema && jsonSchemaOutputFormat({ ...schema, type: "object" });
      const fields = {
        model: endpoint.model,
        max_tokens: maxTokens,
        system: messages.find(({ role }) => role === "system")?.content,
        messages: wireOf(messages),
        tools: tools?.map(({ name, description, parameters }) => ({
          name,
          description,
          input_schema: { type: "object", ...parameters },
        })),
      };
      const body = bodyOf(fields, endpoint);
      if (format) body.output_config = { ...(body.output_config as object), format };
      const { content, stop_reason, usage } = await client.post<Anthropic.Message>("/v1/messages", {
        body,
        signal,
      });
      const calls = content.flatMap((block) =>
        block.type === "tool_use"
          ? { id: block.id, name: block.name, arguments: JSON.stringify(block.input) }
          : [],
      );
      return {
        text: content.map((block) => (block.type === "text" ? block.text : "")).join(""),
        ...(tools && { calls }),
        finish:
          stop_reason === "max_tokens" || stop_reason === "model_context_window_exceeded" ? "length" : "stop",
        promptTokens:
          usage.input_tokens +
          (usage.cache_creation_input_tokens ?? 0) +
          (usage.cache_read_input_tokens ?? 0),
        completionTokens: usage.output_tokens,
        ...NO_IDS,
      };
    },
  };
}
