/**
 * Continuous batching: all waiting requests advance together, one pass at a time. Each draws from
 * its own seeded stream, so a reply does not depend on what it was batched with, up to rounding.
 */
import { setImmediate } from "node:timers/promises";
import * as tf from "@tensorflow/tfjs-core";
import { type Random, randomOf } from "../../core/random.ts";
import { ContextOverflow, type ModelReply, type ModelRequest } from "../model.ts";
import { evaluate } from "../onnx/evaluate.ts";
import type { Cache } from "./cache.ts";
import type { Allowed, ChatTokenizer } from "./tokenizer.ts";
import { logits, merged, type Network } from "./transformer.ts";
import type { TokenNode } from "./tree.ts";

const MAX_JOBS = 256;

interface Job {
  net: Network;
  prompt: number[];
  limit: number;
  temperature: number;
  random: Random;
  allowed: Allowed | null;
  /** The last token so far, once the job is admitted. */
  node: TokenNode;
  ids: number[];
  logprobs: number[];
  resolve: (reply: ModelReply) => void;
  reject: (error: unknown) => void;
}

/** Picks an index by inverting the cumulative distribution, or the likeliest at temperature 0. */
function draw(probabilities: ArrayLike<number>, { temperature, random }: Job): number {
  let left = temperature === 0 ? Number.POSITIVE_INFINITY : random();
  let best = 0;
  for (let i = 0; i < probabilities.length; i++) {
    left -= probabilities[i];
    if (left < 0) return i;
    if (probabilities[i] > probabilities[best]) best = i;
  }
  return best;
}

/** An eager backend frees a tensor only when told to. */
function release({ weights }: Network, kept: Network): void {
  for (const [name, tensor] of weights) if (tensor !== kept.weights.get(name)) tensor.dispose();
}

export class Sampler {
  readonly #waiting: Job[] = [];
  readonly #active = new Set<Job>();
  /** How many active jobs run through each node. These nodes stay in the cache. */
  readonly #pins = new Map<TokenNode, number>();
  /** The weights that filled the cache's tree, and the one that it has aside. */
  #net: Network | null = null;
  #before: Network | null = null;
  #merged: Network | null = null;
  #running = false;

  constructor(
    readonly tokenizer: ChatTokenizer,
    readonly cache: Cache,
  ) {}

  async generate(net: Network, request: ModelRequest): Promise<ModelReply> {
    const prompt = this.tokenizer.encodeChat(request.messages);
    const context = Math.min(net.architecture.context, this.cache.capacity);
    if (prompt.length >= context) {
      throw new ContextOverflow(`The prompt has ${prompt.length} tokens, and the context holds ${context}.`);
    }
    return new Promise((resolve, reject) => {
      this.#waiting.push({
        net,
        prompt,
        limit: Math.min(request.maxTokens, context - prompt.length),
        temperature: request.temperature,
        random: randomOf(request.seed),
        allowed: this.tokenizer.compile(request.constraint),
        node: this.cache.root,
        ids: [],
        logprobs: [],
        resolve,
        reject,
      });
      if (!this.#running) void this.#run();
    });
  }

  async #run(): Promise<void> {
    this.#running = true;
    try {
      while (this.#active.size + this.#waiting.length > 0) {
        // Episodes that just got a reply make their next request, and join this pass.
        await setImmediate();
        this.#admit();
        const isReady = (job: Job): boolean => this.#active.has(job) && this.cache.hasState(job.node);
        const ready = [...this.#active].filter(isReady);
        if (ready.length === 0 && this.#active.size > 0) await this.#pass();
        await this.#choose(ready.filter((job) => job.allowed));
        await this.#choose(ready.filter((job) => !job.allowed && isReady(job)));
      }
    } catch (error) {
      for (const job of [...this.#active, ...this.#waiting.splice(0)]) job.reject(error);
      this.#active.clear();
      this.#pins.clear();
    }
    this.#running = false;
  }

  async #pass(): Promise<void> {
    this.#merged ??= await merged(this.#net as Network);
    const ends = new Set([...this.#active].map(({ node }) => node));
    await this.cache.fill(this.#merged, (node) => this.#pins.has(node), ends);
  }

  /** Starts waiting jobs, in order, while the cache is sure to hold them to their end. */
  #admit(): void {
    let reserved = [...this.#active].reduce((sum, job) => sum + job.limit - job.ids.length, 0);
    while (this.#waiting.length > 0 && this.#active.size < MAX_JOBS) {
      const job = this.#waiting[0];
      if (job.net !== this.#net) {
        if (this.#active.size > 0) return;
        this.cache.swap(job.net === this.#before);
        if (this.#merged) release(this.#merged, this.#net as Network);
        [this.#before, this.#net, this.#merged] = [this.#net, job.net, null];
      }
      job.node = this.cache.root.extend(job.prompt);
      this.#pin(job.node, 1);
      reserved += job.limit;
      if (this.#pins.size + reserved > this.cache.capacity) {
        this.#pin(job.node, -1);
        return;
      }
      this.#active.add(this.#waiting.shift() as Job);
      this.#skipForced(job);
    }
  }

  #pin(last: TokenNode, change: number): void {
    for (let node = last; node.parent; node = node.parent) {
      const pins = (this.#pins.get(node) ?? 0) + change;
      if (pins > 0) this.#pins.set(node, pins);
      else this.#pins.delete(node);
    }
  }

  /** Draws one token for each job. The jobs are all constrained or all free. */
  async #choose(jobs: Job[]): Promise<void> {
    if (jobs.length === 0) return;
    const choices = jobs.map(({ allowed, temperature }) => ({
      allowed: allowed && [...allowed.keys()],
      temperature,
    }));
    const { net } = jobs[0];
    let columnOf = (token: number): number => token;
    const [all] = await evaluate(net.device, () => {
      const states = this.cache.statesOf(jobs.map(({ node }) => node));
      const head = logits(net, tf.tensor(states, [jobs.length, net.architecture.hidden]), choices);
      columnOf = head.columnOf;
      return [tf.softmax(head.values)];
    });
    const width = all.length / jobs.length;
    for (const [i, job] of jobs.entries()) {
      const { allowed } = choices[i];
      const row = all.subarray(i * width, (i + 1) * width);
      const probabilities = allowed?.map((token) => row[columnOf(token)]) ?? row;
      const index = draw(probabilities, job);
      if (Number.isNaN(probabilities[index])) throw new Error("The model's output is not a number.");
      if (this.#advance(job, allowed?.[index] ?? index, Math.log(probabilities[index])))
        this.#skipForced(job);
    }
  }

  /** A token that the constraint forces has probability 1, and needs no pass of its own. */
  #skipForced(job: Job): void {
    while (job.allowed?.size === 1 && this.#advance(job, [...job.allowed.keys()][0], 0));
  }

  /** Adds a token to a job, and tells whether the job goes on. */
  #advance(job: Job, token: number, logprob: number): boolean {
    job.ids.push(token);
    job.logprobs.push(logprob);
    job.allowed = job.allowed?.get(token) ?? null;
    const stopped = this.tokenizer.stopIds.has(token);
    if (!stopped && job.ids.length < job.limit) {
      job.node = job.node.child(token);
      this.#pins.set(job.node, (this.#pins.get(job.node) ?? 0) + 1);
      return true;
    }
    this.#pin(job.node, -1);
    this.#active.delete(job);
    job.resolve({
      text: this.tokenizer.decode(stopped ? job.ids.slice(0, -1) : job.ids),
      promptIds: Int32Array.from(job.prompt),
      completionIds: Int32Array.from(job.ids),
      logprobs: Float32Array.from(job.logprobs),
      promptTokens: job.prompt.length,
      completionTokens: job.ids.length,
      finish: stopped ? "stop" : "length",
    });
    return false;
  }
}
