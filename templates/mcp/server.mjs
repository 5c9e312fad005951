// A stand-in for your MCP server. It speaks the protocol by hand, so that it needs nothing installed.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [cities, ...rows] = readFileSync(process.argv[2], "utf8")
  .toLowerCase()
  .split(/\r?\n/)
  .map((line) => line.split(","));

const inputSchema = {
  type: "object",
  properties: { product: { type: "string" }, city: { type: "string" } },
  required: ["product", "city"],
};

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "stock", version: "1" },
  }),
  "tools/list": () => ({
    tools: [{ name: "stock", description: "count a product in a city's warehouse", inputSchema }],
  }),
  "tools/call": ({ arguments: { product, city } }) => {
    const row = rows.find(([name]) => name === String(product).toLowerCase());
    const count = row?.[cities.indexOf(String(city).toLowerCase())];
    return { content: [{ type: "text", text: count ?? "No such product or city." }], isError: !count };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = methods[method]?.(params) ?? {};
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
}
