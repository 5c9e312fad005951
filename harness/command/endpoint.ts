/** The recording endpoint of one episode. Its port and its token die with the episode. */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { streamSSE } from "hono/streaming";
import { timingSafeEqual } from "hono/utils/buffer";
import type { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/random.ts";
import { redact } from "../../core/secrets.ts";
import { ContextOverflow } from "../../models/model.ts";
import { type Answer, type Exchange, MODEL } from "./api.ts";
import { ChatExchange } from "./chat.ts";
import type { Conversation } from "./conversation.ts";
import { responsesApi } from "./responses.ts";

const MAX_BODY_MIB = 32;
const ROUTES =
  "POST /v1/chat/completions, POST /v1/responses, GET /v1/models, GET /v1/tools, POST /v1/tools/NAME and /v1/mcp";

export interface Endpoint {
  url: string;
  token: string;
  /** Why the last request that was refused was. */
  refusal: string | null;
  /** The last model call asked for something that we cannot give. */
  unserved: boolean;
  close(): void;
}

class Refusal extends Error {
  constructor(
    message: string,
    readonly status: 400 | 401 | 404 | 413 = 400,
    readonly code: string | null = null,
    readonly param: string | null = null,
  ) {
    super(message);
  }
}

/** Hono's own limit needs the process's global Request replaced, which is not ours to do. */
async function textOf({ req }: Context): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of req.raw.body ?? []) {
    size += chunk.length;
    if (size <= MAX_BODY_MIB * 2 ** 20) chunks.push(chunk);
  }
  if (size > MAX_BODY_MIB * 2 ** 20) throw new Refusal(`A request has at most ${MAX_BODY_MIB} MiB.`, 413);
  return Buffer.concat(chunks).toString();
}

function exchangeOf(api: z.ZodType<Exchange>, text: string): Exchange {
  const { data, error } = api.safeParse(JSON.parse(text));
  if (data) return data;
  const [{ path, message }] = error.issues;
  throw new Refusal(`${path.join(".") || "The body"}: ${message}`, 400, null, path.join("."));
}

function appOf(conversation: Conversation, endpoint: Endpoint): Hono {
  const app = new Hono();
  const asked = new Map<string, { answer: Promise<Answer>; client: AbortSignal }>();

  const complete = (api: z.ZodType<Exchange>) => async (c: Context) => {
    endpoint.unserved = true;
    const [client, text] = [c.req.raw.signal, await textOf(c)];
    const { question, stream, whole, events } = exchangeOf(api, text);
    if (question.mustCall && question.tools.length === 0)
      throw new Refusal("tool_choice asks for a tool that tools does not hold.", 400, null, "tool_choice");
    endpoint.unserved = false;
    // A client that gave up waiting and asks again gets the reply that it missed, and makes no second turn.
    const key = hashOf(text);
    const earlier = asked.get(key);
    const isRetry = earlier?.client.aborted || Number(c.req.header("x-stainless-retry-count")) > 0;
    const pending = earlier && isRetry ? earlier.answer : conversation.ask(question);
    asked.set(key, { answer: pending, client });
    const answer = await pending;
    if (!stream) return c.json(whole(answer));
    return streamSSE(c, async (out) => {
      for (const event of events(answer)) await out.writeSSE(event);
    });
  };

  app.use(async (c, next) => {
    if (await timingSafeEqual(`Bearer ${endpoint.token}`, c.req.header("authorization") ?? "")) return next();
    throw new Refusal("The key must be this episode's OPENAI_API_KEY.", 401, "invalid_api_key");
  });
  app.post("/v1/chat/completions", complete(ChatExchange));
  app.post("/v1/responses", complete(responsesApi()));
  const listed = (id: string) => ({ id, object: "model", created: 0, owned_by: "coevo" });
  app.get("/v1/models", (c) => c.json({ object: "list", data: [listed(MODEL)] }));
  app.get("/v1/models/:id{.+}", (c) => c.json(listed(c.req.param("id"))));
  app.get("/v1/tools", (c) =>
    c.json(
      conversation.tools().map(({ name, description, parameters }) => ({
        type: "function",
        function: { name, description, parameters: { type: "object", ...parameters } },
      })),
    ),
  );
  app.post("/v1/tools/:name", async (c) =>
    c.json(await conversation.call(c.req.param("name"), (await textOf(c)) || "{}")),
  );
  app.post("/v1/mcp", async (c) => {
    const body = JSON.parse(await textOf(c));
    return (await import("./mcp.ts")).answerMcp(conversation, c.req.raw, body);
  });
  // This tells an MCP client that there is no stream to listen to.
  app.all("/v1/mcp", (c) => c.body(null, 405, { allow: "POST" }));
  app.all("*", ({ req }) => {
    throw new Refusal(`There is no ${req.method} ${req.path}. coevo serves ${ROUTES}.`, 404, "unknown_url");
  });
  app.onError((error, c) => {
    const overflow = error instanceof ContextOverflow ? "context_length_exceeded" : null;
    const { status, code, param } = error instanceof Refusal ? error : new Refusal("", 400, overflow);
    const message = redact(messageOf(error), conversation.run.settings.secrets ?? []);
    endpoint.refusal = message;
    return c.json({ error: { message, type: "invalid_request_error", param, code } }, status);
  });
  return app;
}

export async function openEndpoint(conversation: Conversation): Promise<Endpoint> {
  const server = createServer().listen(0, "127.0.0.1");
  // A client that pauses between calls must not find its connection closed under it.
  server.keepAliveTimeout = 0;
  await once(server, "listening");
  const endpoint: Endpoint = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    token: `sk-coevo-${randomBytes(24).toString("hex")}`,
    refusal: null,
    unserved: false,
    close: () => server.close().closeAllConnections(),
  };
  const { fetch } = appOf(conversation, endpoint);
  server.on("request", getRequestListener(fetch, { overrideGlobalObjects: false }));
  return endpoint;
}
