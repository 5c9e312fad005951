/** One connection to an MCP server: a process of its own, or a session over HTTP. */
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { type CallToolResult, ErrorCode, McpError } from "@modelcontextprotocol/sdk/types.js";
import { messageOf } from "../../core/errors.ts";
import { redact } from "../../core/secrets.ts";
import type { ToolSpec } from "../../core/types.ts";
import { valuesOf, variablesOf } from "../../core/variables.ts";
import { EnvironmentDown, type ToolResult } from "../environment.ts";
import { within } from "../module/within.ts";
import type { ServerSettings } from "./settings.ts";
import { ProgramTransport } from "./stdio.ts";

/** A package runner may have to download the server first. */
const START_SECONDS = 120;
const [FAREWELL_SECONDS, SHOWN_ERRORS, MAX_TOOLS] = [5, 2000, 10_000];

export interface Connection {
  list(): Promise<ToolSpec[]>;
  /** Throws where the fault is not the caller's: the server hung, crashed or cannot be reached. */
  call(name: string, args: Record<string, unknown>): Promise<ToolResult>;
  close(): Promise<void>;
}

export const serverName = (server: ServerSettings): string =>
  `MCP server ${"url" in server ? server.url.replace(/\?.*/, "") : server.command.join(" ")}`;

/** Models here read only text, so other content is named. */
function textOf({ content, structuredContent }: CallToolResult): string {
  if (content.length === 0 && structuredContent) return JSON.stringify(structuredContent);
  const parts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource")
      return "text" in part.resource ? part.resource.text : `[${part.resource.uri}]`;
    return `[${part.type === "resource_link" ? part.uri : part.mimeType}]`;
  });
  return parts.join("\n");
}

/** `folder` gives the place that a program starts in. A server that does not start is an EnvironmentDown. */
export async function connect(
  server: ServerSettings,
  folder: () => string,
  timeout: number,
): Promise<Connection> {
  const secrets = valuesOf("url" in server ? [server.apiKeyEnv ?? []].flat() : server.env, "tasks.mcp");
  const transport =
    "url" in server
      ? new StreamableHTTPClientTransport(new URL(server.url), {
          requestInit: { headers: server.apiKeyEnv ? { authorization: `Bearer ${secrets[0]}` } : {} },
        })
      : new ProgramTransport(server.command, { cwd: server.cwd ?? folder(), env: variablesOf(server.env) });
  const client = new Client({ name: "coevo", version: "1" });
  const [options, starting] = [
    { timeout: 1000 * timeout },
    { timeout: 1000 * Math.max(timeout, START_SECONDS) },
  ];
  let closed = false;

  function account(what: string, error: unknown): string {
    const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : "";
    const errors = transport instanceof ProgramTransport ? redact(transport.errors, secrets) : "";
    const text = `${serverName(server)} ${what}: ${messageOf(error)}${cause}\n${errors.slice(-SHOWN_ERRORS)}`;
    return redact(text, secrets).trim();
  }

  async function close(): Promise<void> {
    closed = true;
    // A server that is gone has no session left to end.
    if (transport instanceof StreamableHTTPClientTransport)
      await within(FAREWELL_SECONDS, "", transport.terminateSession()).catch(() => {});
    await transport.close();
  }

  async function list(): Promise<ToolSpec[]> {
    const specs: ToolSpec[] = [];
    let cursor: string | undefined;
    do {
      const page = await client.listTools({ cursor }, starting);
      for (const { name, description = "", inputSchema } of page.tools)
        specs.push({ name, description, parameters: inputSchema as ToolSpec["parameters"] });
      cursor = page.tools.length > 0 ? page.nextCursor : undefined;
      if (specs.length > MAX_TOOLS) throw new Error(`it lists more than ${MAX_TOOLS} tools`);
    } while (cursor);
    return specs;
  }

  async function call(name: string, args: Record<string, unknown>): Promise<ToolResult> {
    try {
      const result = (await client.callTool({ name, arguments: args }, undefined, options)) as CallToolResult;
      return { text: redact(textOf(result), secrets), error: result.isError ?? false };
    } catch (error) {
      const code = error instanceof McpError ? error.code : undefined;
      if (code === ErrorCode.RequestTimeout) throw new Error(`${name} ran for more than ${timeout} s.`);
      if (closed) throw new Error(`${name} was cut off: another call to the shared server had failed.`);
      // Older servers refuse a bad call in the protocol, and not in its result.
      if (code !== undefined && client.transport)
        return { text: redact(messageOf(error), secrets), error: true };
      throw new ("url" in server ? EnvironmentDown : Error)(account(`failed in ${name}`, error));
    }
  }

  try {
    await client.connect(transport, starting);
  } catch (error) {
    await close();
    throw new EnvironmentDown(account("does not start", error));
  }
  return { list, call, close };
}
