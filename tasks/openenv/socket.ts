/** One connection to the server, which holds one environment for it. Requests are answered in order. */
import { setTimeout as sleep } from "node:timers/promises";
import { fetch, WebSocket } from "undici";
import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import { timerMs } from "../../core/process.ts";
import { EnvironmentDown } from "../environment.ts";
import type { OpenEnvSettings } from "./source.ts";

const Step = z.object({
  observation: z.looseObject({}),
  reward: z.union([z.number(), z.boolean()]).nullish(),
  done: z.boolean().default(false),
});
const Fault = z.object({
  message: z.string(),
  code: z.string().optional(),
  errors: z.array(z.object({ loc: z.array(z.unknown()), msg: z.string() })).default([]),
});
const Reply = z.discriminatedUnion("type", [
  z.object({ type: z.literal("observation"), data: Step }),
  z.object({ type: z.literal("error"), data: Fault }),
]);

export type Step = z.output<typeof Step>;
type Server = Pick<OpenEnvSettings, "openenv" | "timeout">;

/** The action does not fit the server's schema. */
export class Invalid extends Error {}
class Full extends Error {}

const addressOf = ({ openenv }: Server, route: string): string => `${openenv.replace(/\/+$/, "")}/${route}`;

export async function get(server: Server, route: string): Promise<unknown> {
  const address = addressOf(server, route);
  try {
    const response = await fetch(address, { signal: AbortSignal.timeout(timerMs(server.timeout)) });
    if (!response.ok) throw new Error(`status ${response.status}`);
    return await response.json();
  } catch (error) {
    throw new EnvironmentDown(
      `No OpenEnv server answers at ${address}: ${messageOf((error as Error).cause ?? error)}`,
    );
  }
}

export class Socket {
  readonly #socket: WebSocket;
  readonly #opened: Promise<unknown>;
  readonly #closed: Promise<null>;
  readonly #waiting: ((text: string) => void)[] = [];
  /** A server that is full says so unasked. */
  #unasked?: string;

  private constructor(readonly server: Server) {
    const socket = new WebSocket(addressOf(server, "ws").replace(/^http/, "ws"));
    this.#socket = socket;
    this.#opened = new Promise((resolve) => socket.addEventListener("open", resolve));
    this.#closed = new Promise((resolve) => {
      for (const event of ["close", "error"]) socket.addEventListener(event, () => resolve(null));
    });
    socket.addEventListener("message", ({ data }) => {
      if (this.#waiting.length === 0) this.#unasked = String(data);
      this.#waiting.shift()?.(String(data));
    });
  }

  /** Connects and resets, and waits for a place while the server is full. */
  static async open(server: Server, reset: object): Promise<{ socket: Socket; first: Step }> {
    for (let pause = 10, waited = 0; waited < 1000 * server.timeout; waited += pause) {
      const socket = new Socket(server);
      try {
        return { socket, first: await socket.ask("reset", reset) };
      } catch (error) {
        await socket.close();
        if (!(error instanceof Full)) throw error;
      }
      pause = Math.min(2 * pause, 1000);
      await sleep(pause);
    }
    throw new EnvironmentDown(
      `${server.openenv} was full for ${server.timeout} s. Lower tasks.concurrency, or raise its max_concurrent_envs.`,
    );
  }

  async ask(type: "reset" | "step", data: object): Promise<Step> {
    const answered = this.#opened.then(() => {
      if (this.#unasked) return this.#unasked;
      this.#socket.send(JSON.stringify({ type, data }));
      return new Promise<string>((resolve) => this.#waiting.push(resolve));
    });
    const text = await this.#within(this.server.timeout, answered);
    if (text === null) {
      this.#socket.close();
      // Only a server that is otherwise well has failed over this episode.
      await get(this.server, "health");
      throw new Error(
        `The server closed the connection, or gave no reply to a ${type} in ${this.server.timeout} s.`,
      );
    }
    const reply = Reply.safeParse(JSON.parse(text)).data;
    if (!reply) throw new Error(`The server's reply is no observation: ${text.slice(0, 200)}`);
    if (reply.type === "observation") return reply.data;
    const { code, message, errors } = reply.data;
    if (code === "CAPACITY_REACHED") throw new Full(message);
    if (code === "FACTORY_ERROR") throw new EnvironmentDown(`${this.server.openenv}: ${message}`);
    if (code !== "VALIDATION_ERROR") throw new Error(`The server failed in a ${type}: ${message}`);
    throw new Invalid([message, ...errors.map(({ loc, msg }) => `${loc.join(".")}: ${msg}`)].join(". "));
  }

  /** The server frees the place before it closes its end, so the next episode finds it. */
  async close(): Promise<void> {
    if (this.#socket.readyState === WebSocket.OPEN) {
      this.#socket.send(JSON.stringify({ type: "close" }));
      await this.#within(5, this.#closed);
    }
    this.#socket.close();
  }

  async #within<T>(seconds: number, result: Promise<T>): Promise<T | null> {
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<null>((resolve) => {
      timer = setTimeout(resolve, timerMs(seconds), null);
    });
    return Promise.race([result, this.#closed, late]).finally(() => clearTimeout(timer));
  }
}
