/**
 * The recorded requests of a cycle's first tasks, answered again by coevo and by its peers. Each samples replies of its
 * own, and an episode's next request waits for the reply before it.
 */
import assert from "node:assert/strict";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import PQueue from "p-queue";
import type { Turn } from "../../dist/core/types.js";
import { readAdapter } from "../../dist/models/embedded/adapter.js";
import type { Allowed } from "../../dist/models/embedded/tokenizer.js";
import { llamaRuns } from "./llama.ts";
import { type Bench, note, python, type Row, rowOf, type Timing, timed } from "./measure.ts";

/** By each token that may come next, what may follow it. Null allows anything. */
export type Trie = { [token: string]: Trie } | null;

export interface Request {
  prompt: number[];
  allowed: Trie;
}

/** What a peer is given. It gets token ids, while coevo has to render and tokenize the messages. */
export interface Job {
  episodes: Request[][];
  temperature: number;
  maxTokens: number;
  stopIds: number[];
  /** Requests of other tasks, which are answered first, at temperature 0, and not timed. */
  warmUp: Request[];
  /** Where the model goes once its adapter is merged in. */
  merged: string;
}

export type Run = Timing & { greedy: number[][]; replies: number[][] };

const WARM_UP_TASKS = 8;

const trieOf = (allowed: Allowed | null): Trie =>
  allowed && Object.fromEntries([...allowed].map(([token, next]) => [token, trieOf(next)]));

function obeys(reply: number[], allowed: Trie): boolean {
  if (!allowed || reply.length === 0) return true;
  return reply[0] in allowed && obeys(reply.slice(1), allowed[reply[0]]);
}

/** Throws unless `run` had the same weights and constraints as `own`, and wrote about as much. */
function expectSame(job: Job, own: Run, run: Run): void {
  const [tokens, expected] = [run.replies.flat().length, own.replies.flat().length];
  const same = run.greedy.filter((reply, i) => isDeepStrictEqual(reply, own.greedy[i])).length;
  note(run, `wrote ${tokens} tokens; ${same} of ${own.greedy.length} greedy replies are coevo's`);
  assert(
    job.episodes.flat().every(({ allowed }, i) => obeys(run.replies[i], allowed)),
    `${run.name} broke a constraint.`,
  );
  // 16-bit rounding sends some long replies another way.
  assert(2 * same >= own.greedy.length, `${run.name} ran another model.`);
  assert(
    Math.abs(tokens / expected - 1) < 0.25,
    `${run.name} wrote ${tokens} tokens, and coevo ${expected}.`,
  );
}

async function cycleRows(bench: Bench, cycle: number, count: number): Promise<Row[]> {
  const { buffer, config, model, dir } = bench;
  const collected = await buffer.read("origin = 'collect' AND cycle = $cycle", { cycle });
  // Ids are hashes, so this order is as good as a random one.
  const tasks = [...new Set(collected.map(({ taskId }) => taskId))].map((id) =>
    collected
      .filter(({ taskId }) => taskId === id)
      .map(({ turns }) => turns.filter(({ sampled }) => sampled)),
  );
  const warmUp = tasks.splice(-WARM_UP_TASKS).map(([turns]) => turns.slice(-1));
  const episodes = tasks.slice(0, count).flat();
  const turns = episodes.flat();
  const constrained = turns.filter(({ constraint }) => constraint).length;
  const title = `rollouts of cycle ${cycle}: ${turns.length} calls, ${constrained} constrained`;
  console.error(`${title}, ${turns.reduce((sum, turn) => sum + (turn.promptTokens ?? 0), 0)} prompt tokens`);

  const version = collected[0].modelVersion;
  const folder = version === "base" ? null : join(dir, "models", version);
  const adapter = folder ? await readAdapter(folder, model.base.architecture) : null;
  const { temperature, maxTokens, concurrency } = config.rollout;
  async function answer(all: Turn[][], temperature: number): Promise<number[][]> {
    const policy = model.serve(version, adapter);
    const plays = all.map((turns, i) => async () => {
      const replies: number[][] = [];
      for (const { messages, constraint } of turns) {
        const seed = i + all.length * replies.length;
        const { completionIds } = await policy.generate({
          messages,
          constraint,
          temperature,
          maxTokens,
          seed,
        });
        replies.push([...(completionIds ?? [])]);
      }
      return replies;
    });
    return (await new PQueue({ concurrency }).addAll(plays)).flat();
  }
  const greedy = await answer(warmUp, 0);
  const { result: replies, ...timing } = await timed("coevo", () => answer(episodes, temperature));
  const own = { ...timing, greedy, replies };
  note(own, `wrote ${replies.flat().length} tokens`);
  if (!bench.peers) return [rowOf(title, own, [])];

  const requestOf = ({ promptIds, constraint }: Turn): Request => ({
    prompt: [...(promptIds ?? [])],
    allowed: trieOf(model.tokenizer.compile(constraint)),
  });
  const job: Job = {
    episodes: episodes.map((turns) => turns.map(requestOf)),
    warmUp: warmUp.flat().map(requestOf),
    stopIds: [...model.tokenizer.stopIds],
    merged: join(bench.scratch, "merged"),
    temperature,
    maxTokens,
  };
  const generate = await python<Run[]>(bench, "generate_peer.py", {
    ...job,
    model: model.name,
    adapter: folder,
  });
  const llama = await llamaRuns(job);
  for (const run of [...generate, ...llama]) expectSame(job, own, run);
  return [rowOf(title, own, generate, 3), rowOf(title, own, llama, 1)];
}

/** The first cycle, which has the seed harness and the base model, and the last. */
export async function rolloutRows(bench: Bench, tasks: number): Promise<Row[]> {
  const [{ first, last }] = await bench.buffer.query<Record<string, number>>(
    "SELECT min(cycle) AS first, max(cycle) AS last FROM trajectories WHERE origin = 'collect'",
  );
  return [...(await cycleRows(bench, first, tasks)), ...(await cycleRows(bench, last, tasks))];
}
