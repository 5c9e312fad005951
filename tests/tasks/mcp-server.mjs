// A server on the official SDK. Run as a program, it speaks over stdio.
import { spawn } from "node:child_process";
import { readdirSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

export function counter() {
  const server = new McpServer({ name: "counter", version: "1" });
  const add = (name, inputSchema, run) =>
    server.registerTool(name, { description: `the ${name} tool`, inputSchema }, async (args) => ({
      content: [{ type: "text", text: JSON.stringify(await run(args)) }],
    }));
  let total = 0;
  add("add", { amount: z.number() }, ({ amount }) => {
    total += amount;
    return total;
  });
  add("total", {}, () => total);
  add("look", {}, () => ({ env: process.env, files: readdirSync(".") }));
  add("fork", {}, () => [process.pid, spawn("sleep", ["100"], { stdio: "ignore" }).pid]);
  add("hang", {}, () => new Promise(() => {}));
  add("crash", {}, () => process.stderr.write("out of luck", () => process.exit(1)) && new Promise(() => {}));
  return server;
}

if (process.argv[2] === "stdio") {
  console.log("a line that is no message");
  await counter().connect(new StdioServerTransport());
}
