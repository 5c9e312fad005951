/** A place for one process of the program, which starts when it is needed and again after a crash. */
import { messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/random.ts";
import { EnvironmentDown } from "../environment.ts";
import { Connection } from "./connection.ts";
import type { Result } from "./messages.ts";
import type { CommandSettings } from "./source.ts";

export class Slot {
  /** How many are under way. */
  episodes = 0;
  /** The hash of the listing that every process must give. */
  digest?: string;
  #connection?: Connection;
  #ready?: Promise<void>;
  #closed = false;

  constructor(readonly settings: CommandSettings) {}

  /** Starts a process, and asks for its tasks. */
  async list(): Promise<Result<"tasks">> {
    const connection = new Connection(this.settings);
    this.#connection = connection;
    return connection.ask("tasks").catch(async (error) => {
      await connection.close();
      throw error;
    });
  }

  async connect(): Promise<Connection> {
    if (this.#closed) throw new EnvironmentDown(`${this.settings.command[0]} has been closed.`);
    if (!this.#connection?.alive) this.#ready = this.#restart();
    const connection = this.#connection as Connection;
    await this.#ready;
    return connection;
  }

  async #restart(): Promise<void> {
    const listing = await this.list().catch((error) => {
      throw new EnvironmentDown(`tasks.command: ${messageOf(error)}`);
    });
    if (hashOf(listing) === this.digest) return;
    throw new EnvironmentDown(
      `tasks.command: a new process of ${this.settings.command[0]} lists other tasks than the first did. Seed what makes them.`,
    );
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#connection?.close();
  }
}
