/** An endpoint's timeout, retries, rate and concurrency. */
import PQueue from "p-queue";
import { messageOf } from "../../core/errors.ts";
import { redact } from "../../core/secrets.ts";
import { ContextOverflow } from "../model.ts";
import type { Caller } from "./dialect.ts";
import { type Endpoint, urlOf } from "./settings.ts";

/** A call that failed for good. `status` is missing where no HTTP error came back. */
export class EndpointError extends Error {
  override name = "EndpointError";
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** How OpenAI, vLLM, SGLang, llama.cpp and Anthropic say it. */
const OVERFLOW =
  /context_length_exceeded|maximum context length|model's context length|Requested token count exceeds|exceed_context_size|maximum model length|prompt is too long|exceed context limit/i;

const MAX_BACKOFF_MS = 30_000;
/** A longer Retry-After stops the run, which can be resumed. */
const MAX_PAUSE_MS = 600_000;

interface Failure {
  status?: number;
  code?: string;
  type?: string;
  headers?: Headers;
  cause?: unknown;
}

const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));
export const mayPass = (status?: number): boolean =>
  !status || status >= 500 || [408, 409, 429].includes(status);

/** Retry-After holds seconds or a date. */
function pauseOf({ headers }: Failure): number {
  const value = headers?.get("retry-after") ?? "";
  return (/^[\d.]+$/.test(value) ? 1000 * Number(value) : Date.parse(value) - Date.now()) || 0;
}

function describe(error: unknown): string {
  const { cause = (error as AggregateError).errors?.[0] } = error as Failure;
  return cause ? describe(cause) || messageOf(error) : messageOf(error);
}

export function callerOf(endpoint: Endpoint, key: string | undefined): Caller {
  const { concurrency, requestsPerMinute = Number.POSITIVE_INFINITY, retries, timeout } = endpoint;
  const queue = new PQueue({ concurrency });
  let notBefore = 0;
  let outage: EndpointError | undefined;
  let answered = 0;

  async function waitForTurn(): Promise<void> {
    while (Date.now() < notBefore) await sleep(notBefore - Date.now());
    notBefore = Date.now() + 60_000 / requestsPerMinute;
  }

  return (attempt) => {
    const earlier = outage;
    return queue.add(async () => {
      const answeredBefore = answered;
      let isAlways500 = true;
      for (let tries = 1; ; tries++) {
        // Calls that were waiting when another gave up need not find the outage again.
        if (outage !== earlier) throw outage;
        await waitForTurn();
        // AbortSignal.timeout would keep each finished call in memory until its time is up.
        const timing = new AbortController();
        const { signal } = timing;
        const timer = setTimeout(() => timing.abort(), 1000 * timeout);
        try {
          const reply = await attempt(signal).finally(() => clearTimeout(timer));
          answered++;
          return reply;
        } catch (error) {
          const { status, code, type } = error as Failure;
          const cause = signal.aborted
            ? `no reply in ${timeout} s`
            : redact(describe(error), [key]).slice(0, 500);
          if (status && status !== 429 && OVERFLOW.test(`${code} ${type} ${cause}`))
            throw new ContextOverflow(cause);
          if (!mayPass(status)) throw new EndpointError(`${urlOf(endpoint)} answered ${cause}`, status);
          const pause = pauseOf(error as Failure);
          isAlways500 &&= status === 500;
          // While other calls pass it is no outage, and among many calls one is bound to have bad luck.
          const allowed = answered > answeredBefore && !isAlways500 ? 2 * retries : retries;
          if (tries > allowed || pause > MAX_PAUSE_MS || code === "insufficient_quota") {
            const wait = pause > 0 ? ` It asks for a pause of ${Math.ceil(pause / 1000)} s.` : "";
            const failure = new EndpointError(
              `${urlOf(endpoint)} failed ${tries === 1 ? "once" : `${tries} times`}: ${cause}${wait}`,
              status === 500 && !isAlways500 ? undefined : status,
            );
            // A 500 every time may be this one request's doing.
            if (!isAlways500) outage = failure;
            throw failure;
          }
          if (pause > 0) notBefore = Math.max(notBefore, Date.now() + pause);
          else await sleep(Math.min(MAX_BACKOFF_MS, 250 * 2 ** tries) * (1 - Math.random() / 4));
        }
      }
    });
  };
}
