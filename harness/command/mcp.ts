/** The task's tools as an MCP server, for a program that has a client for one. Each request stands alone. */
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import type { Conversation } from "./conversation.ts";

export async function answerMcp(
  conversation: Conversation,
  request: Request,
  parsedBody: unknown,
): Promise<Response> {
  const server = new Server({ name: "coevo", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: conversation.tools().map(({ name, description, parameters }) => ({
      name,
      description,
      inputSchema: { type: "object" as const, ...parameters },
    })),
  }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
    const { text, error } = await conversation.call(params.name, JSON.stringify(params.arguments ?? {}));
    return { content: [{ type: "text", text }], isError: error };
  });
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  return transport.handleRequest(request, { parsedBody }).finally(() => server.close());
}
