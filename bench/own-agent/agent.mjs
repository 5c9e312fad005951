// A request router on OpenAI's SDK. The line that reads `system` is all that it knows of coevo.
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import OpenAI from "openai";

const system = readFileSync(`${process.env.COEVO_HARNESS}/system.md`, "utf8").trim();

const stream = await new OpenAI().chat.completions.create({
  model: "gpt-4o-mini",
  messages: [
    { role: "system", content: system },
    { role: "user", content: await text(process.stdin) },
  ],
  max_completion_tokens: 8,
  stream: true,
});
for await (const chunk of stream) process.stdout.write(chunk.choices[0]?.delta.content ?? "");
