/** JSON over HTTP, for OpenAI-compatible servers. It takes a sixth of the CPU time of OpenAI's own client. */
import { Agent } from "undici";
import { z } from "zod";
import { type Endpoint, urlOf } from "./settings.ts";

/** One attempt: a POST if there is a body, else a GET. A reply that is not marked as JSON comes as text. */
export type Client = (url: string, signal: AbortSignal, body?: object) => Promise<unknown>;

export const Models = z.object({
  data: z.array(
    z.object({ id: z.string(), aliases: z.array(z.string()).nullish(), owned_by: z.string().nullish() }),
  ),
});

/** By default it would give up after 300 s, whatever the endpoint's timeout is. It follows no redirect. */
export const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

/** SGLang and older vLLM put an error's fields at the top of the body, and a proxy's page has none. */
function fieldsOf(text: string): { message?: unknown; code?: string; type?: string } {
  try {
    const body = JSON.parse(text);
    return { ...(body.error ?? body) };
  } catch {
    return {};
  }
}

export function clientOf(endpoint: Endpoint, key: string | undefined): Client {
  const { OPENAI_ORG_ID, OPENAI_PROJECT_ID } = endpoint.baseUrl ? ({} as NodeJS.ProcessEnv) : process.env;
  const headers = {
    accept: "application/json",
    "content-type": "application/json",
    "user-agent": "coevo",
    authorization: `Bearer ${key ?? "none"}`,
    "openai-organization": OPENAI_ORG_ID?.trim() || undefined,
    "openai-project": OPENAI_PROJECT_ID?.trim() || undefined,
  };
  const base = `${urlOf(endpoint)}/`;
  return async (url, signal, body) => {
    const { origin, pathname: path } = new URL(url, base);
    const method = body ? "POST" : "GET";
    const reply = await dispatcher.request({
      origin,
      path,
      method,
      headers,
      signal,
      body: JSON.stringify(body),
    });
    const [status, text] = [reply.statusCode, await reply.body.text()];
    if (status < 300) return String(reply.headers["content-type"]).includes("json") ? JSON.parse(text) : text;
    const { message, code, type } = fieldsOf(text);
    const error = new Error(`${status} ${typeof message === "string" ? message : text || "with no body"}`);
    const pause = new Headers({ "retry-after": String(reply.headers["retry-after"] ?? "") });
    throw Object.assign(error, { status, code, type, headers: pause });
  };
}
