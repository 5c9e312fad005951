/** The OpenAI chat completions API, as OpenAI and the servers that copy it speak it. */
import type { Message } from "../../core/types.ts";
import { clientOf, Models } from "./client.ts";
import { bodyOf, type Caller, type Dialect, NO_IDS } from "./dialect.ts";
import { EndpointError, mayPass } from "./limits.ts";
import { Completion, type Post, SERVERS } from "./servers.ts";
import { type Endpoint, urlOf } from "./settings.ts";

function wireOf({ role, content, toolCalls, toolCallId }: Message): object {
  const calls = toolCalls?.map(({ id, ...call }) => ({ id, type: "function", function: call }));
  return { role, content, tool_calls: calls, tool_call_id: toolCallId };
}

export async function openai(endpoint: Endpoint, key: string | undefined, call: Caller): Promise<Dialect> {
  const client = clientOf(endpoint, key);
  // Not every endpoint lists its models.
  const listing = await call((signal) => client("models", signal)).catch((error) => {
    if (!(error instanceof EndpointError && !mayPass(error.status))) throw error;
  });
  const models = Models.safeParse(listing).data?.data ?? [];
  const owner = models[0]?.owned_by ?? "";
  const server = Object.hasOwn(SERVERS, owner) ? SERVERS[owner] : null;
  // llama.cpp and SGLang answer to any name, so a wrong one would go unnoticed.
  if (server && !models.some(({ id, aliases }) => [id, ...(aliases ?? [])].includes(endpoint.model))) {
    const names = models.map(({ id }) => id).join(", ");
    throw new EndpointError(`${urlOf(endpoint)} has no model "${endpoint.model}". It serves ${names}.`, 404);
  }
  // OpenAI's reasoning models refuse the older name, and many other servers know no other.
  const isOpenAI = /\.(openai|azure)\.com$/.test(new URL(urlOf(endpoint)).hostname);
  const limit = isOpenAI ? "max_completion_tokens" : "max_tokens";

  return {
    constrains: server !== null,
    async send(request, signal) {
      const { messages, temperature, maxTokens, seed, tools, schema } = request;
      const fields = {
        model: endpoint.model,
        messages: messages.map(wireOf),
        temperature,
        seed,
        [limit]: maxTokens,
        tools: tools?.map(({ name, description, parameters }) => ({
          type: "function",
          function: { name, description, parameters: { type: "object", ...parameters } },
        })),
        response_format: schema && {
          type: "json_schema",
          json_schema: { name: "reply", strict: true, schema },
        },
        ...server?.fields(request),
      };
      const body = bodyOf(fields, endpoint);
      const { data, error } = Completion.safeParse(await client("chat/completions", signal, body));
      if (error) {
        const [{ path, message }] = error.issues;
        throw new Error(`the reply is not a chat completion (${path.join(".")}: ${message})`);
      }
      const post: Post = (route, body) =>
        client(`${urlOf(endpoint).replace(/\/v1$/, "")}/${route}`, signal, body);
      const [{ message, finish_reason }] = data.choices;
      const calls = (message.tool_calls ?? []).map(({ id, function: called }, i) => ({
        id: id || `call_${messages.length}_${i}`,
        name: called.name,
        arguments: called.arguments || "{}",
      }));
      return {
        text: message.content ?? "",
        ...(tools && { calls }),
        finish: finish_reason === "length" ? "length" : "stop",
        promptTokens: data.usage?.prompt_tokens ?? null,
        completionTokens: data.usage?.completion_tokens ?? null,
        ...(server ? await server.tokens(data, request, body, post) : NO_IDS),
      };
    },
  };
}
