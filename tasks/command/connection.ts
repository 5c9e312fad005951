/** One run of the program. Requests are sent as they come, and it may answer them in any order. */
import { existsSync } from "node:fs";
import { delimiter } from "node:path";
import { fileURLToPath } from "node:url";
import { type Child, startProgram, timerMs } from "../../core/process.ts";
import { redact } from "../../core/secrets.ts";
import { keysAmong, variablesOf } from "../../core/variables.ts";
import { type Method, RESULTS, type Result } from "./messages.ts";
import type { CommandSettings } from "./source.ts";

const MAX_LINE_MIB = 256;
const KEPT_CHARACTERS = 2000;
const EXIT_SECONDS = 5;

/** From the source tree, and from dist/. */
const BRIDGES = ["../../", "../../../"]
  .map((root) => fileURLToPath(new URL(`${root}integrations/bridges`, import.meta.url)))
  .find(existsSync);

/** The program crashed or hung over another request than this one. */
export class Lost extends Error {}

interface Pending {
  method: Method;
  resolve(result: unknown): void;
  reject(error: Error): void;
}

export class Connection {
  alive = true;
  readonly #child: Child;
  readonly #pending = new Map<unknown, Pending>();
  readonly #secrets: string[];
  #requests = 0;
  #timer?: NodeJS.Timeout;
  /** The end of all that it wrote beside its replies. */
  #printed = "";

  constructor(readonly settings: CommandSettings) {
    const { command, env: named = [] } = settings;
    this.#secrets = keysAmong(named);
    const PYTHONPATH = [process.env.PYTHONPATH, BRIDGES].filter(Boolean).join(delimiter);
    // With a fixed hash seed, every Python process makes the same tasks out of a set.
    const env = { PYTHONHASHSEED: "0", ...variablesOf(named), PYTHONPATH };
    this.#child = startProgram(command, { cwd: process.cwd(), env });
    let partial = "";
    this.#child.stdout.setEncoding("utf8").on("data", (text: string) => {
      const lines = text.split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop() as string;
      for (const line of lines) this.#read(redact(line, this.#secrets));
      if (partial.length <= MAX_LINE_MIB * 2 ** 20) return;
      partial = "";
      this.#fail(`wrote a line of more than ${MAX_LINE_MIB} MiB`);
    });
    this.#child.stderr.setEncoding("utf8").on("data", (text) => this.#note(text));
    void this.#child.ended.then(({ exitCode, failure }) =>
      this.#fail(failure ? `could not start (${failure})` : `ended with code ${exitCode ?? "none"}`),
    );
  }

  async ask<M extends Method>(method: M, fields: object = {}): Promise<Result<M>> {
    if (!this.alive) throw new Lost();
    const id = ++this.#requests;
    const result = await new Promise((resolve, reject) => {
      if (this.#pending.set(id, { method, resolve, reject }).size === 1) this.#watch();
      this.#child.stdin.write(`${JSON.stringify({ id, method, ...fields })}\n`);
    });
    const { data, error } = RESULTS[method].safeParse(result ?? {});
    if (!error) return data as Result<M>;
    const [{ path, message }] = error.issues;
    throw new Error(
      `${this.settings.command[0]} answered "${method}" with a bad ${["result", ...path].join(".")}: ${message}`,
    );
  }

  close(): Promise<void> {
    return this.#child.close(EXIT_SECONDS);
  }

  #note(text: string): void {
    this.#printed = redact(this.#printed + text, this.#secrets).slice(-KEPT_CHARACTERS);
  }

  #read(line: string): void {
    let reply: { id?: unknown; result?: unknown; error?: unknown } = {};
    try {
      // A progress bar may have left the line unfinished.
      reply = JSON.parse(line.slice(line.indexOf("{"))) ?? {};
    } catch {
      // A stray print.
    }
    const pending = this.#pending.get(reply.id);
    if (!pending || !("result" in reply || "error" in reply)) return void this.#note(`${line}\n`);
    this.#pending.delete(reply.id);
    this.#watch();
    if (reply.error == null) return void pending.resolve(reply.result);
    const cause = typeof reply.error === "string" ? reply.error : JSON.stringify(reply.error);
    pending.reject(
      new Error(
        `${this.settings.command[0]} failed in "${pending.method}": ${cause.slice(-KEPT_CHARACTERS)}`,
      ),
    );
  }

  /** The clock runs from the last reply, so that a long queue is no hang. */
  #watch(): void {
    clearTimeout(this.#timer);
    if (this.#pending.size === 0) return;
    this.#timer = setTimeout(
      () =>
        this.#fail(`gave no reply for ${this.settings.timeout} s (each must be one line of JSON, flushed)`),
      timerMs(this.settings.timeout),
    );
  }

  /** The oldest request is the one that it was working on. */
  #fail(cause: string): void {
    this.alive = false;
    clearTimeout(this.#timer);
    this.#child.kill();
    const [oldest, ...others] = this.#pending.values();
    this.#pending.clear();
    oldest?.reject(
      new Error(`${this.settings.command[0]} ${cause} in "${oldest.method}".\n${this.#printed}`.trim()),
    );
    for (const { reject } of others) reject(new Lost());
  }
}
