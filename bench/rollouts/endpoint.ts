/**
 * An OpenAI-compatible endpoint on a free loopback port, which it prints. It asks for a tool until the episode has
 * had TURNS calls, and then answers. Arguments: TURNS, the milliseconds that a reply takes, and how many episodes
 * must be under way before it gives the first. GET /count gives the calls since the last.
 */
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

const [turns, latency, gathering] = process.argv.slice(2).map(Number);
let calls = 0;
let held: (() => void)[] | null = [];

function replyTo({ messages, tools }: { messages: { role: string }[]; tools?: object[] }): string {
  const turn = messages.filter(({ role }) => role === "assistant").length;
  const call = {
    id: `call_${turn}`,
    type: "function",
    function: { name: "look_up", arguments: `{"page":${turn}}` },
  };
  const isLast = !tools || turn >= turns - 1;
  const message = {
    role: "assistant",
    ...(isLast ? { content: "42" } : { content: null, tool_calls: [call] }),
  };
  const prompt = 200 * messages.length + (tools ? 50 : 0);
  return JSON.stringify({
    id: "chatcmpl-0",
    object: "chat.completion",
    created: 0,
    model: "instant",
    choices: [{ index: 0, message, finish_reason: isLast ? "stop" : "tool_calls" }],
    usage: { prompt_tokens: prompt, completion_tokens: 12, total_tokens: prompt + 12 },
  });
}

const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
  const send = (text: string): void => void response.setHeader("content-type", "application/json").end(text);
  if (request.url === "/count") {
    send(String(calls));
    calls = 0;
    return;
  }
  if (request.method === "GET") return send('{"data":[{"id":"instant"}]}');
  let body = "";
  request.setEncoding("utf8").on("data", (text) => {
    body += text;
  });
  request.on("end", () => {
    const answer = (): void => send(replyTo(JSON.parse(body)));
    if (body.includes("Say OK.")) return answer();
    calls++;
    if (!held) return latency > 0 ? void setTimeout(answer, latency) : answer();
    if (held.push(answer) < gathering) return;
    for (const release of held) release();
    held = null;
  });
}).listen({ port: 0, host: "127.0.0.1", backlog: 4096 }, () =>
  console.log(`${(server.address() as AddressInfo).port}`),
);
