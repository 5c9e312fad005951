/**
 * Model calls a second against an instant endpoint: a whole campaign, two bare client loops and Inspect AI, on the
 * same episodes. Each is warmed up first, and none is charged for starting its process or importing its code.
 */
import { execFile } from "node:child_process";
import { join } from "node:path";
import { parseArgs, promisify } from "node:util";
import OpenAI from "openai";
import { request } from "undici";
import { runCampaign } from "../../pipeline/campaign.ts";
import { loadConfig } from "../../pipeline/config.ts";
import { configFor, EPISODE, expectEqual, expectStored, HERE, scratch, startEndpoint } from "./setup.ts";

const number = (value: number) => ({ type: "string", default: String(value) }) as const;
const { values } = parseArgs({
  options: {
    episodes: number(1000),
    turns: number(4),
    concurrency: number(64),
    rounds: number(3),
    python: { type: "string" },
  },
});
const [episodes, turns, concurrency, rounds] = [
  values.episodes,
  values.turns,
  values.concurrency,
  values.rounds,
].map(Number);
const endpoint = await startEndpoint(turns);

type Body = OpenAI.ChatCompletionCreateParamsNonStreaming;
interface Timing {
  seconds: number;
  cpu: number;
}

async function timed(action: () => Promise<unknown>): Promise<Timing> {
  const [start, before] = [performance.now(), process.cpuUsage()];
  await action();
  const { user, system } = process.cpuUsage(before);
  return { seconds: (performance.now() - start) / 1e3, cpu: (user + system) / 1e6 };
}

/** It holds the same conversations, and checks, scores and stores nothing. */
function bareLoop(post: (body: Body) => Promise<OpenAI.ChatCompletion>): Promise<Timing> {
  const parameters = { type: "object", properties: { page: { type: "integer" } }, required: ["page"] };
  const tools: Body["tools"] = [
    { type: "function", function: { name: "look_up", description: EPISODE.tool, parameters } },
  ];
  let next = 0;
  async function lane(): Promise<void> {
    while (next < episodes) {
      const messages: Body["messages"] = [
        { role: "system", content: EPISODE.system },
        { role: "user", content: `${EPISODE.prompt}${next++}?` },
      ];
      for (;;) {
        const [{ message }] = (await post({ model: "instant", messages, tools })).choices;
        if (!message.tool_calls) break;
        messages.push(message, {
          role: "tool",
          tool_call_id: message.tool_calls[0].id,
          content: EPISODE.page,
        });
      }
    }
  }
  return timed(() => Promise.all(Array.from({ length: concurrency }, lane)));
}

const client = new OpenAI({ baseURL: endpoint.url, apiKey: "none" });
const config = await loadConfig(configFor(endpoint.url, episodes, concurrency));

const contenders: Record<string, () => Promise<Timing>> = {
  async coevo() {
    const dir = scratch();
    const timing = await timed(() => runCampaign(config, { dir }));
    await expectStored(dir, episodes, turns);
    return timing;
  },
  "bare loop, openai client": () => bareLoop((body) => client.chat.completions.create(body)),
  "bare loop, undici.request": () =>
    bareLoop(async (body) => {
      const reply = await request(`${endpoint.url}/chat/completions`, {
        method: "POST",
        body: JSON.stringify(body),
      });
      return (await reply.body.json()) as OpenAI.ChatCompletion;
    }),
};

const timings: Record<string, Timing[]> = Object.fromEntries(
  Object.keys(contenders).map((name) => [name, []]),
);
for (let round = 0; round <= rounds; round++) {
  for (const [name, run] of Object.entries(contenders)) {
    const timing = await run();
    expectEqual(`calls of ${name}`, await endpoint.count(), episodes * turns);
    if (round > 0) timings[name].push(timing);
  }
}
if (values.python) {
  const args = [join(HERE, "inspect_peer.py"), endpoint.url, scratch(), `${episodes}`, `${concurrency}`];
  const { version, warmUp, ...timing } = JSON.parse((await promisify(execFile)(values.python, args)).stdout);
  expectEqual("calls of Inspect AI", await endpoint.count(), (episodes + warmUp) * turns);
  timings[`Inspect AI ${version}`] = [timing];
}

const median = (all: Timing[]): Timing => all.toSorted((a, b) => a.seconds - b.seconds)[all.length >> 1];
console.log(`${episodes} episodes of ${turns} calls, ${concurrency} at a time`);
console.table(
  Object.entries(timings).map(([client, all]) => ({
    client,
    "calls a second": Math.round((episodes * turns) / median(all).seconds),
    "CPU µs a call": Math.round((1e6 * median(all).cpu) / (episodes * turns)),
    "coevo's rate over it": Number((median(all).seconds / median(timings.coevo).seconds).toFixed(2)),
  })),
);
process.exit();
