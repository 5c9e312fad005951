/** One episode in the program. If another episode brings the process down, this one is played again on the next. */
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Session } from "../environment.ts";
import { foreignTools } from "../foreign-tools.ts";
import { type Connection, Lost } from "./connection.ts";
import type { Method, Result } from "./messages.ts";
import type { Slot } from "./slot.ts";

export async function startEpisode(slot: Slot, task: string, highest: number): Promise<Session> {
  const episode = randomUUID();
  const past: { method: Method; fields: object; result: unknown }[] = [];
  let home: Connection | undefined;

  async function moveTo(connection: Connection): Promise<void> {
    home = connection;
    for (const { method, fields, result } of past) {
      if (isDeepStrictEqual(await connection.ask(method, { episode, ...fields }), result)) continue;
      throw new Error(
        `${slot.settings.command[0]} was restarted during this episode, and then played it differently.`,
      );
    }
  }

  async function ask<M extends Method>(method: M, fields: object): Promise<Result<M>> {
    for (;;) {
      const connection = await slot.connect();
      try {
        if (connection !== home) await moveTo(connection);
        const result = await connection.ask(method, { episode, ...fields });
        past.push({ method, fields, result });
        return result;
      } catch (error) {
        if (!(error instanceof Lost)) throw error;
      }
    }
  }

  function close(): void {
    slot.episodes--;
    // The episode is over, and nothing in the reply can change it.
    home?.ask("close", { episode }).catch(() => {});
  }

  slot.episodes++;
  const { prompt, tools } = await ask("start", { task }).catch((error) => {
    close();
    throw error;
  });
  return {
    prompt,
    ...foreignTools(tools, (name, args) => ask("call", { name, arguments: args })),
    async verify(answer) {
      const verdict = await ask("verify", { answer });
      return { ...verdict, success: verdict.success ?? verdict.reward >= highest };
    },
    close,
  };
}
