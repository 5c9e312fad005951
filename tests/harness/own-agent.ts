/** Agents that are real processes, with OpenAI's SDK as their client. */
import { AgentSettings } from "../../harness/command/settings.ts";
import { ROOT } from "../buffer/setup.ts";

const PRELUDE = `import OpenAI from "openai"; import fs from "node:fs";
const client = new OpenAI(), task = fs.readFileSync(0, "utf8"), folder = process.env.COEVO_HARNESS;
const system = fs.readFileSync(folder + "/system.md", "utf8");
const messages = [{ role: "system", content: system }, { role: "user", content: task }];
const chat = (fields) => client.chat.completions.create({ model: "gpt-4o", messages, ...fields });
const say = async (fields) => (await chat(fields)).choices[0].message.content;
const print = (value) => console.log(JSON.stringify(value));`;

export const program = (code: string, settings = {}) =>
  AgentSettings.parse({
    command: [process.execPath, "--input-type=module", "-e", `${PRELUDE}\n${code}`],
    cwd: ROOT,
    ...settings,
  });
