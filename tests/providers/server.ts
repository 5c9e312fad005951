/** Model servers on loopback, each answering in the shape of the real one. */
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";

export const KEY = "sk-test-5f2c9a71d0b84e63";

export interface Body {
  model: string;
  messages: { role: string; content: string; [field: string]: unknown }[];
  tools?: { name?: string; function?: { name: string; description: string } }[];
  response_format?: { json_schema: { schema: { properties: object } } };
  [field: string]: unknown;
}

interface Reply {
  text?: string;
  calls?: [name: string, args: object][];
  cutOff?: boolean;
}

/** A function takes the response over, to fail in its own way. */
export type Script = (body: Body) => Reply | string | ((response: ServerResponse) => void);
export type Kind = "openai" | "vllm" | "sglang" | "llamacpp" | "anthropic";

export const send =
  (status: number, body: unknown, headers = {}) =>
  (response: ServerResponse): void =>
    void response
      .writeHead(status, { "content-type": "application/json", ...headers })
      .end(JSON.stringify(body));

export const idsOf = (text: string): number[] => Array.from(text, (character) => character.charCodeAt(0));
const promptOf = ({ messages, tools }: Body): string => JSON.stringify([messages, tools]);
const isProbe = (body: Body): boolean => JSON.stringify(body.messages).includes("Say OK.");

let calls = 0;

function completion(kind: Kind, body: Body, { text = "", calls: made = [], cutOff }: Reply): object {
  const [prompt, ids] = [idsOf(promptOf(body)), [...idsOf(text), 2]];
  if (kind === "anthropic") {
    const uses = made.map(([name, input]) => ({ type: "tool_use", id: `toolu_${calls++}`, name, input }));
    return {
      content: [...(text ? [{ type: "text", text }] : []), ...uses],
      stop_reason: cutOff ? "max_tokens" : "end_turn",
      usage: { input_tokens: prompt.length - 5, cache_read_input_tokens: 5, output_tokens: ids.length },
    };
  }
  const tool_calls = made.map(([name, args]) => ({
    id: `call_${calls++}`,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  const logprobs = body.logprobs && { content: ids.map(() => ({ logprob: -0.5 })) };
  const extras = {
    openai: {},
    vllm: body.return_token_ids && { logprobs, token_ids: ids },
    sglang: body.return_token_ids && { logprobs, prompt_token_ids: prompt, response_token_ids: ids },
    // It lists no token that ends inside a character.
    llamacpp: body.post_sampling_probs && {
      logprobs: { content: ids.filter((id) => id < 128).map((id) => ({ id, prob: Math.exp(-0.5) })) },
    },
  };
  const message = { role: "assistant", content: text || null, tool_calls };
  return {
    choices: [{ message, finish_reason: cutOff ? "length" : "stop", ...(extras[kind] as object) }],
    usage: { prompt_tokens: prompt.length, completion_tokens: ids.length },
    ...(kind === "vllm" && { prompt_token_ids: prompt }),
  };
}

/** `probes` answers the calls that are made on connecting; `requests` holds all the others. */
export async function serve(script: Script, kind: Kind = "openai", probes: Script = () => "OK") {
  const requests: Body[] = [];
  const headers: IncomingHttpHeaders[] = [];
  const server = createServer(async (request, response) => {
    headers.push(request.headers);
    const key = request.headers["x-api-key"] ?? request.headers.authorization?.replace("Bearer ", "");
    if (key !== KEY) return send(401, { error: { message: `Incorrect API key provided: ${key}` } })(response);
    if (request.url === "/v1/models") return send(200, { data: [{ id: "tiny", owned_by: kind }] })(response);
    const body = (await json(request)) as Body;
    if (request.url === "/apply-template") return send(200, { prompt: promptOf(body) })(response);
    if (request.url === "/tokenize") return send(200, { tokens: idsOf(String(body.content)) })(response);
    const isRight = request.url === (kind === "anthropic" ? "/v1/messages" : "/v1/chat/completions");
    if (!isRight || (body.model !== "tiny" && kind !== "llamacpp")) {
      return send(404, { error: { message: `The model ${body.model} does not exist` } })(response);
    }
    if (!isProbe(body)) requests.push(body);
    const reply = (isProbe(body) ? probes : script)(body);
    if (typeof reply === "function") return reply(response);
    send(200, completion(kind, body, typeof reply === "string" ? { text: reply } : reply))(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  vi.stubEnv("TEST_KEY", KEY);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const endpoint = {
    provider: kind === "anthropic" ? ("anthropic" as const) : ("openai" as const),
    baseUrl: kind === "anthropic" ? origin : `${origin}/v1`,
    model: "tiny",
    apiKeyEnv: "TEST_KEY",
  };
  return { endpoint, requests, headers };
}
