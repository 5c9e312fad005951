/** MCP over a program's streams. The SDK's own transport ends only the program, and not what that started. */
import { ReadBuffer, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import { messageOf } from "../../core/errors.ts";
import { type Child, type StartOptions, startProgram } from "../../core/process.ts";

/** How long it has to end by itself once its input is closed. */
const GRACE_SECONDS = 1;
const KEPT_CHARACTERS = 20_000;

export class ProgramTransport implements Transport {
  onclose?: Transport["onclose"];
  onmessage?: Transport["onmessage"];
  /** The end of its standard error, and why it ended. */
  errors = "";
  #child?: Child;

  constructor(
    private readonly command: string[],
    private readonly options: StartOptions,
  ) {}

  async start(): Promise<void> {
    const child = startProgram(this.command, this.options);
    this.#child = child;
    const buffer = new ReadBuffer();
    child.stderr.setEncoding("utf8").on("data", (text: string) => this.#note(text));
    child.stdout.on("data", (bytes: Buffer) => {
      try {
        buffer.append(bytes);
      } catch (error) {
        this.#note(messageOf(error));
        return child.kill();
      }
      this.#deliver(buffer);
    });
    void child.ended.then(({ failure }) => {
      this.#note(failure ?? "");
      this.onclose?.();
    });
  }

  #note(text: string): void {
    this.errors = (this.errors + text).slice(-KEPT_CHARACTERS);
  }

  #deliver(buffer: ReadBuffer): void {
    for (;;) {
      let message: JSONRPCMessage | null;
      try {
        message = buffer.readMessage();
      } catch {
        // Servers do print other lines, which the SDK's own client passes over too.
        continue;
      }
      if (!message) return;
      this.onmessage?.(message);
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    await this.#child?.close(GRACE_SECONDS);
  }
}
