/** Wraps models, so that each call is checked against the budget before it starts and counted after. */

import PQueue from "p-queue";
import { Stopped } from "../../core/errors.ts";
import type { Endpoint } from "../../models/http/settings.ts";
import {
  ContextOverflow,
  type Model,
  type ModelReply,
  type ModelRequest,
  RequestRefused,
} from "../../models/model.ts";
import { refuseIfSpent, SCOPES, type Spend, type Totals } from "./caps.ts";
import { costOf } from "./prices.ts";
import type { BudgetSettings } from "./settings.ts";

/** Where the totals are kept. */
export interface Ledger {
  read(): Totals | Promise<Totals>;
  add(spend: Partial<Spend>): void | Promise<void>;
}

/** `endpoint` is missing for a model that runs in this process. */
export type Meter = (model: Model, endpoint?: Endpoint) => Model;

/** For a server that reports no usage. It errs on the high side. */
const guessTokens = (content: unknown): number => Math.ceil(Buffer.byteLength(JSON.stringify(content)) / 3);

function spendOf(request: ModelRequest, reply: ModelReply, price: Endpoint["price"]): Partial<Spend> {
  const prompt = reply.promptTokens ?? guessTokens([request.messages, request.tools]);
  const completion = reply.completionTokens ?? guessTokens([reply.text, reply.calls]);
  return { tokens: prompt + completion, cost: price ? costOf(price, prompt, completion) : 0 };
}

/** Holds back the calls that the endpoint would queue, so that they meet the totals of when they are sent. */
function inTurn(generate: Model["generate"], concurrency: number): Model["generate"] {
  const queue = new PQueue({ concurrency });
  let failure: unknown;
  return (request) => {
    const earlier = failure;
    return queue.add(async () => {
      if (failure !== earlier) throw failure;
      return generate(request).catch((error) => {
        if (!(error instanceof ContextOverflow || error instanceof RequestRefused)) failure = error;
        throw error;
      });
    });
  };
}

/**
 * A metered call rejects with BudgetSpent in place of starting, and with Stopped as soon as `signal` aborts.
 * With a ledger that answers at once, calls reach the model in their order and in the same tick.
 */
export function meterOf(budget: BudgetSettings, ledger: Ledger, signal?: AbortSignal): Meter {
  const underWay = new Set<(error: Error) => void>();
  signal?.addEventListener("abort", () => {
    for (const reject of underWay) reject(new Stopped());
  });
  const isCapped = SCOPES.some((scope) => Object.keys(budget[scope]).length > 0);

  return (model, endpoint) => {
    async function counted(request: ModelRequest): Promise<ModelReply> {
      if (signal?.aborted) throw new Stopped();
      if (isCapped) {
        const totals = ledger.read();
        refuseIfSpent(budget, totals instanceof Promise ? await totals : totals);
      }
      const [, reply] = await Promise.all([ledger.add({ calls: 1 }), model.generate(request)]);
      await ledger.add(spendOf(request, reply, endpoint?.price));
      return reply;
    }
    const send = endpoint && isCapped ? inTurn(counted, endpoint.concurrency) : counted;
    const generate: Model["generate"] = (request) =>
      new Promise((resolve, reject) => {
        underWay.add(reject);
        void send(request)
          .then(resolve, reject)
          .then(() => underWay.delete(reject));
      });
    return { ...model, generate };
  };
}
