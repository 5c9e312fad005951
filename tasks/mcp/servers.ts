/** The tools of MCP servers. Unless a server is shared, each episode that calls one gets a connection of its own. */
import { InputError, messageOf } from "../../core/errors.ts";
import { programVersion } from "../../core/files.ts";
import { hashOf } from "../../core/random.ts";
import type { ToolSpec } from "../../core/types.ts";
import type { ToolResult } from "../environment.ts";
import { foreignTool } from "../foreign-tools.ts";
import { openFolder } from "../own/folder.ts";
import type { Tool } from "../tools.ts";
import { type Connection, connect, serverName } from "./connection.ts";
import type { ServerSettings } from "./settings.ts";

const DEFAULT_CONCURRENCY = 8;

export interface Servers {
  /** Changes with the tools, and with the files that the commands name. */
  version: string;
  concurrency?: number;
  /** One of them starts in the episode's folder, and so can open an attachment. */
  hasFolder: boolean;
  open(folder: () => string): { offered: Tool[]; all: Tool[]; close(): Promise<void> };
  close(): Promise<void>;
}

type Link = Pick<Connection, "close"> & { call(name: string, args: unknown): Promise<ToolResult> };

/** Connects on the first call. After a fault it ends the connection, and a later call makes a new one. */
function linkTo(open: () => Promise<Connection>): Link {
  let current: Promise<Connection> | undefined;
  async function drop(connection: typeof current): Promise<void> {
    if (current === connection) current = undefined;
    await connection?.then(
      ({ close }) => close(),
      () => {},
    );
  }
  return {
    async call(name, args) {
      current ??= open();
      const connection = current;
      try {
        return await (await connection).call(name, args as Record<string, unknown>);
      } catch (error) {
        await drop(connection);
        throw error;
      }
    },
    close: () => drop(current),
  };
}

async function toolsOf(server: ServerSettings, timeout: number): Promise<ToolSpec[]> {
  const folder = openFolder();
  let connection: Connection | undefined;
  try {
    connection = await connect(server, folder.path, timeout);
    const specs = await connection.list();
    const names = specs.map(({ name }) => name);
    const unknown = server.tools?.find((name) => !names.includes(name));
    if (unknown) throw new Error(`it has no tool ${unknown}. It has ${names.join(", ")}.`);
    return specs;
  } catch (error) {
    throw new InputError(`${connection ? `${serverName(server)}: ` : ""}${messageOf(error)}`);
  } finally {
    await connection?.close();
    await folder.remove();
  }
}

export async function openServers(settings: ServerSettings[], timeout: number): Promise<Servers> {
  const sharedFolder = openFolder();
  const servers: { server: ServerSettings; specs: ToolSpec[]; code: string | null; shared?: Link }[] = [];
  for (const server of settings) {
    servers.push({
      server,
      specs: await toolsOf(server, timeout),
      code: "command" in server ? await programVersion(server.command, server.cwd) : null,
      shared: server.shared ? linkTo(() => connect(server, sharedFolder.path, timeout)) : undefined,
    });
  }
  const limits = settings.flatMap(
    ({ concurrency, shared }) => concurrency ?? (shared ? [] : DEFAULT_CONCURRENCY),
  );
  return {
    version: hashOf(servers.map(({ server, specs, code }) => [specs, code, server.tools, server.shared])),
    concurrency: limits.length > 0 ? Math.min(...limits) : undefined,
    hasFolder: settings.some((server) => "command" in server && !server.shared && !server.cwd),
    open(folder) {
      const [own, offered, all]: [Link[], Tool[], Tool[]] = [[], [], []];
      for (const { server, specs, shared } of servers) {
        const link = shared ?? linkTo(() => connect(server, folder, timeout));
        if (!shared) own.push(link);
        for (const spec of specs) {
          const tool: Tool = { spec, run: (args) => link.call(spec.name, args) };
          all.push(tool);
          if (server.tools?.includes(spec.name) ?? true)
            offered.push(foreignTool(spec, (args) => link.call(spec.name, args)));
        }
      }
      return { offered, all, close: async () => void (await Promise.all(own.map((link) => link.close()))) };
    },
    async close() {
      await Promise.all(servers.map(({ shared }) => shared?.close()));
      await sharedFolder.remove();
    },
  };
}
