// An agent with no dependencies. The task comes on standard input, and the answer goes to standard output.
// An OpenAI SDK needs none of `api`: it finds the endpoint by the same two variables.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";

const { COEVO_HARNESS, OPENAI_BASE_URL, OPENAI_API_KEY } = process.env;

async function api(path, body) {
  const response = await fetch(`${OPENAI_BASE_URL}/${path}`, {
    method: body === undefined ? "GET" : "POST",
    headers: { authorization: `Bearer ${OPENAI_API_KEY}`, "content-type": "application/json" },
    body,
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// The prompt, then each skill and memory less its front matter.
const system = ["system.md", ...readdirSync(COEVO_HARNESS, { recursive: true }).sort()]
  .filter((path, i) => i === 0 || /^(skills|memory).+\.md$/.test(path))
  .map((path) =>
    readFileSync(join(COEVO_HARNESS, path), "utf8")
      .replace(/^---\n.*?\n---\n/s, "")
      .trim(),
  )
  .join("\n\n");

const tools = await api("tools");
const messages = [
  { role: "system", content: system },
  { role: "user", content: await text(process.stdin) },
];

for (;;) {
  const { choices } = await api("chat/completions", JSON.stringify({ model: "policy", messages, tools }));
  const [{ message }] = choices;
  if (!message.tool_calls) {
    console.log(message.content);
    break;
  }
  messages.push(message);
  for (const { id, function: call } of message.tool_calls) {
    const result = await api(`tools/${call.name}`, call.arguments);
    if (result.done) process.exit(0);
    messages.push({ role: "tool", tool_call_id: id, content: result.text });
  }
}
