/** llama.cpp's server on a job's requests, with f16 and with bf16 weights, and with few and with many slots. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { ROOT, THREADS, timed } from "./measure.ts";
import type { Job, Request, Run, Trie } from "./rollouts.ts";

/** Turning flash attention off, or unifying the cache, was slower than the defaults. */
const SLOTS = [8, 32];

async function helper(...words: string[]): Promise<string> {
  const script = 'set -e; . checks/providers/gguf.sh; "$@"';
  return (await execa("bash", ["-c", script, "bash", ...words], { cwd: ROOT })).stdout;
}

/** A GBNF rule over token ids. The server allows an end token wherever the grammar may end. */
function ruleOf(trie: Trie, stopIds: number[]): string {
  if (!trie) return `!<[${stopIds}]>*`;
  const ways = Object.entries(trie).map(([token, next]) =>
    stopIds.includes(Number(token)) ? '""' : `<[${token}]> ${ruleOf(next, stopIds)}`,
  );
  return ways.length === 1 ? ways[0] : `(${ways.join(" | ")})`;
}

/** NaN where there is no /proc. */
async function cpuOf(pid: number | undefined): Promise<number> {
  const fields = (await readFile(`/proc/${pid}/stat`, "utf8").catch(() => "")).split(" ");
  return (Number(fields[13]) + Number(fields[14])) / 100;
}

async function serve(program: string, weights: string, job: Job, slots: number, name: string): Promise<Run> {
  const { episodes, stopIds, maxTokens } = job;
  const port = await helper("free_port");
  const context =
    Math.max(...[...episodes.flat(), ...job.warmUp].map(({ prompt }) => prompt.length)) + maxTokens + 1;
  const flags = { "--model": weights, "--host": "127.0.0.1", "--port": port, "--threads": THREADS };
  const sizes = { "--parallel": slots, "--ctx-size": slots * context };
  const server = execa(
    program,
    [
      ...Object.entries({ ...flags, ...sizes })
        .flat()
        .map(String),
      "--log-disable",
    ],
    {
      reject: false,
    },
  );

  async function complete(
    { prompt, allowed }: Request,
    temperature: number,
    slot: number,
  ): Promise<number[]> {
    const response = await fetch(`http://127.0.0.1:${port}/completion`, {
      method: "POST",
      body: JSON.stringify({
        prompt,
        grammar: allowed ? `root ::= ${ruleOf(allowed, stopIds)}` : undefined,
        temperature,
        samplers: ["temperature"],
        n_predict: maxTokens,
        id_slot: slot,
        cache_prompt: true,
        return_tokens: true,
        response_fields: ["tokens"],
      }),
    });
    if (!response.ok) throw new Error(`${name}: ${await response.text()}`);
    return (await response.json()).tokens;
  }

  /** A slot keeps its last prompt, so each takes a run of neighbours: the episodes of one task share most. */
  async function play(all: Request[][], temperature: number): Promise<number[][]> {
    const lanes = Array.from({ length: slots }, async (_, slot) => {
      const replies: number[][] = [];
      const own = all.filter((_, i) => Math.floor((i * slots) / all.length) === slot);
      for (const request of own.flat()) replies.push(await complete(request, temperature, slot));
      return replies;
    });
    return (await Promise.all(lanes)).flat();
  }

  try {
    await helper("wait_for", `http://127.0.0.1:${port}/health`);
    const greedy = await play(
      job.warmUp.map((request) => [request]),
      0,
    );
    const before = await cpuOf(server.pid);
    const { result: replies, seconds } = await timed(name, () => play(episodes, job.temperature));
    return { name, seconds, cpu: (await cpuOf(server.pid)) - before, greedy, replies };
  } finally {
    server.kill();
    await server;
  }
}

export async function llamaRuns(job: Job): Promise<Run[]> {
  const { stdout: program } = await execa(join(import.meta.dirname, "llama-server.sh"), {
    stderr: "inherit",
  });
  const runs: Run[] = [];
  for (const type of ["f16", "bf16"]) {
    const weights = `${job.merged}.gguf`;
    await helper("to_gguf", job.merged, weights, type);
    for (const slots of SLOTS)
      runs.push(await serve(program, weights, job, slots, `llama.cpp server, ${type}, ${slots} slots`));
  }
  return runs;
}
