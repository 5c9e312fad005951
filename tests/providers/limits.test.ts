import type { ServerResponse } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadModel, RequestRefused } from "../../index.ts";
import { callerOf } from "../../models/http/limits.ts";
import { Endpoint } from "../../models/http/settings.ts";
import { ask } from "../support/tiny-model.ts";
import { send, serve } from "./server.ts";

const SOON = { "retry-after": "0.001" };
const head = (response: ServerResponse) => response.writeHead(200, { "content-type": "application/json" });

test.each<[string, (response: ServerResponse) => void]>([
  ["429", send(429, {}, SOON)],
  ["503", send(503, {}, SOON)],
  ["a reset", (response) => response.destroy()],
  ["a body that stalls", (response) => head(response).write("{")],
  ["broken JSON", (response) => head(response).end('{"choices": [')],
  ["a request that the server gave up", send(200, { choices: [{ message: {}, finish_reason: "abort" }] })],
])("%s is retried with the same request", async (_, fault) => {
  const { endpoint, requests } = await serve(() => (requests.length === 1 ? fault : "fine"));
  const model = await loadModel({ ...endpoint, timeout: 1 });
  expect((await model.generate(ask("Go."))).text).toBe("fine");
  expect(requests[1]).toEqual(requests[0]);
});

test("retries are bounded, and waiting calls do not find an outage again", async () => {
  const { endpoint, requests } = await serve(() => send(503, { error: { message: "down" } }, SOON));
  const model = await loadModel({ ...endpoint, retries: 2, concurrency: 1 });
  const failures = await Promise.all(
    Array.from({ length: 20 }, () => model.generate(ask("Go.")).catch(String)),
  );
  expect(new Set(failures).size).toBe(1);
  expect(failures[0]).toMatch(/failed 3 times: 503 down/);
  expect(requests).toHaveLength(3);
});

test("a 400 is one request's fault only if a simple request still passes", async () => {
  let isBroke = false;
  const refusal = send(400, { error: { message: "no" } });
  const { endpoint } = await serve(
    () => refusal,
    "openai",
    () => (isBroke ? refusal : "OK"),
  );
  const model = await loadModel(endpoint);
  expect(await model.generate(ask("Go.")).catch((error) => error)).toBeInstanceOf(RequestRefused);
  isBroke = true;
  expect(await model.generate(ask("Go.")).catch((error) => error.name)).toBe("EndpointError");
});

/** When each attempt of `count` calls starts, on a clock that the test winds. */
async function starts(
  settings: object,
  count: number,
  attempt: (index: number) => Promise<void>,
): Promise<number[]> {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  const call = callerOf(Endpoint.parse({ provider: "openai", model: "tiny", ...settings }), undefined);
  const times: number[] = [];
  const calls = Array.from({ length: count }, () =>
    call(() => attempt(times.push(Date.now()))).catch(() => {}),
  );
  await vi.runAllTimersAsync();
  await Promise.all(calls);
  return times;
}

const busyOnce = (pause: string) => async (index: number) => {
  if (index === 1)
    throw Object.assign(new Error("busy"), { status: 429, headers: new Headers({ "retry-after": pause }) });
};

test("Retry-After is honoured, in seconds or as a date, unless it is very long", async () => {
  expect(await starts({}, 1, busyOnce("90"))).toEqual([0, 90_000]);
  expect(await starts({}, 1, busyOnce(new Date(45_000).toUTCString()))).toEqual([0, 45_000]);
  expect(await starts({}, 1, busyOnce("86400"))).toEqual([0]);
});

test("the rate limit spaces attempts, retries among them", async () => {
  expect(await starts({ requestsPerMinute: 6 }, 3, busyOnce("1"))).toEqual([0, 10_000, 20_000, 30_000]);
});

test("no more calls are in flight than the limit", async () => {
  const second = () => new Promise<void>((resolve) => setTimeout(resolve, 1000));
  expect(await starts({ concurrency: 2 }, 5, second)).toEqual([0, 0, 1000, 1000, 2000]);
});

test("a call gets twice the retries while others pass, and a 500 among other faults is no refusal", async () => {
  const statuses = [429, 503, 429, 503, 500];
  let isFirst = true;
  const { endpoint, requests } = await serve(({ messages }) => {
    if (messages[0].content === "Other.") return "fine";
    // The first retry waits for the other call.
    const pause = isFirst ? { "retry-after": "1" } : SOON;
    isFirst = false;
    return send(statuses.shift(), {}, pause);
  });
  const model = await loadModel({ ...endpoint, retries: 2 });
  const [failure] = await Promise.all(
    ["Go.", "Other."].map((text) => model.generate(ask(text)).catch(String)),
  );
  expect(failure).toMatch(/^EndpointError: .*failed 5 times: 500/);
  expect(requests).toHaveLength(6);
});
