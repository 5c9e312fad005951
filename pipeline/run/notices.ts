/**
 * What the hook command is told. A notice stays in `notices.json` until the hook has taken it, so none is lost;
 * only a kill between the hook's end and the next write repeats one, with the same id.
 */
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import { runProgram } from "../../core/process.ts";
import type { CycleRecord } from "../../core/types.ts";
import { readCandidates } from "../../harness/aegis/history.ts";
import type { Config } from "../config.ts";
import type { Listener } from "../events.ts";
import { readJson, writeJson } from "../folder.ts";

type News = { message: string } & (
  | { event: "shipped"; what: "harness" | "model"; version: string; cycle: CycleRecord }
  | { event: "approval"; candidate: string; cycle: CycleRecord }
  | { event: "failed" | "budget" }
);

/** The JSON on the hook's standard input. */
export type Notice = News & { id: string; time: string; dir: string };

interface Outbox {
  /** How many cycles have been looked at for news. */
  cycles?: number;
  pending: { notice: Omit<Notice, "dir">; tries: number }[];
}

const MAX_TRIES = 5;

async function newsOf(buffer: ReplayBuffer, before: CycleRecord, cycle: CycleRecord): Promise<News[]> {
  const shipped = (["harness", "model"] as const)
    .filter((what) => cycle[`${what}Version`] !== before[`${what}Version`])
    .map((what): News => {
      const [version, note] = [cycle[`${what}Version`], cycle[`${what}Note`]];
      const message = `Cycle ${cycle.cycle} serves the ${what} ${version}: ${note}`;
      return { event: "shipped", message, what, version, cycle };
    });
  const waiting = await readCandidates(buffer, "approval = 'waiting' AND cycle = $cycle", {
    cycle: cycle.cycle,
  });
  return [
    ...shipped,
    ...waiting.map(
      ({ id, edit }): News => ({
        event: "approval",
        message: `${id} waits for approval: ${edit}`,
        candidate: id,
        cycle,
      }),
    ),
  ];
}

/** Only the campaign's writer may use it. */
export class Notices {
  readonly #path: string;

  constructor(
    private readonly dir: string,
    private readonly hook: Config["hook"],
    private readonly emit: Listener,
    private readonly signal: AbortSignal,
  ) {
    this.#path = join(dir, "notices.json");
  }

  /** Tells of the cycles that no call has seen yet. The first call only marks where news begins. */
  async ofCycles(buffer: ReplayBuffer, cycles: CycleRecord[]): Promise<void> {
    const outbox = await this.#read();
    const news: News[] = [];
    for (const record of this.hook ? cycles.slice(Math.max(1, outbox.cycles ?? cycles.length)) : [])
      news.push(...(await newsOf(buffer, cycles[record.cycle - 1], record)));
    await this.#add({ ...outbox, cycles: cycles.length }, news);
    await this.deliver();
  }

  async post(event: "failed" | "budget", message: string): Promise<void> {
    if (this.hook) await this.#add(await this.#read(), [{ event, message }]);
  }

  /** A notice that the hook fails on is offered again by the next calls. */
  async deliver(): Promise<void> {
    if (!this.hook) return;
    const { run, timeout } = this.hook;
    const { dir, signal } = this;
    const outbox = await this.#read();
    for (const entry of outbox.pending) {
      const input = `${JSON.stringify({ ...entry.notice, dir })}\n`;
      const options = { cwd: process.cwd(), env: process.env, input, timeout, signal };
      const { timedOut, exitCode, errors } = await runProgram(run, options);
      if (exitCode !== 0 && signal.aborted) return;
      const isSettled = exitCode === 0 || ++entry.tries >= MAX_TRIES;
      if (isSettled) outbox.pending = outbox.pending.filter((other) => other !== entry);
      await writeJson(this.#path, outbox);
      if (exitCode === 0) continue;
      const cause = timedOut ? `no end in ${timeout} s` : errors.slice(-500).trim() || `exit ${exitCode}`;
      const fate = isSettled ? "is given up" : "will be offered again";
      this.emit({
        type: "note",
        text: `hook: ${run[0]} failed (${cause}). The ${entry.notice.event} notice ${fate}.`,
      });
    }
  }

  async #read(): Promise<Outbox> {
    return (await readJson<Outbox>(this.#path)) ?? { pending: [] };
  }

  #add(outbox: Outbox, news: News[]): Promise<void> {
    const time = new Date().toISOString();
    const added = news.map((item) => ({ notice: { id: randomUUID(), time, ...item }, tries: 0 }));
    return writeJson(this.#path, { ...outbox, pending: [...outbox.pending, ...added] });
  }
}
