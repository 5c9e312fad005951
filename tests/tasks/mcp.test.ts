import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, onTestFinished, test, vi } from "vitest";
import { runCampaign } from "../../pipeline/campaign.ts";
import { EnvironmentDown } from "../../tasks/environment.ts";
import { column, openBuffer, scratch, write } from "../buffer/setup.ts";
import { campaignOn, scriptedPolicy } from "../support/scripted.ts";
import { isAlive, jsonl, load, start } from "./load.ts";
import { counter } from "./mcp-server.mjs";

const command = [process.execPath, join(import.meta.dirname, "mcp-server.mjs"), "stdio"];
const withServer = (mcp, settings = {}) =>
  load({ file: "t.csv", mcp, ...settings }, { "t.csv": "prompt,answer\nq,5" });

test("over stdio: a campaign's episodes each have their own server, whose hidden tool the verifier reads", async () => {
  const rows = ["train", "validation", "test"].map((split, i) => [`Add ${i + 1}`, String(i + 1), split]);
  const { config, dir } = campaignOn(rows, { mode: "frozen", cycles: 1, collect: { tasks: 1, samples: 2 } });
  const code = `export default async (_, task, { call }) => (await call("total")).text === task.answer;`;
  const mcp = { command, env: [], tools: ["add"] };
  config.tasks = { ...config.tasks, mcp, verifier: { module: write(scratch(), "verify.ts", code) } };
  const policy = scriptedPolicy(({ messages }) =>
    messages.length > 2 ? "Done" : `total()\nadd(amount=${messages[1].content.at(-1)})`,
  );
  await runCampaign(config, { dir, policy });
  const buffer = await openBuffer(dir);
  expect(await column(buffer, "SELECT reward FROM trajectories WHERE split = 'train'")).toEqual([1, 1]);
  expect(await column(buffer, "SELECT result FROM tool_calls WHERE split = 'train' ORDER BY 1")).toEqual([
    "1",
    "1",
    "There is no tool total.",
    "There is no tool total.",
  ]);
});

test("a server gets the attachment and the named variables alone, and leaves no process behind", async () => {
  vi.stubEnv("OUR_API_KEY", "our-own-secret");
  vi.stubEnv("SERVER_TOKEN", "the-server's-secret");
  const files = { "t.jsonl": jsonl({ Question: "q", "Final answer": "a", file_name: "a.png" }), "a.png": "" };
  const session = await start(
    await load({ file: "t.jsonl", mcp: { command, env: ["SERVER_TOKEN"] } }, files),
  );
  expect(session.tools[0]).toMatchObject({ name: "add", parameters: { required: ["amount"] } });
  const seen = JSON.parse((await session.call("look", {})).text);
  expect([seen.files, seen.env.OUR_API_KEY, seen.env.SERVER_TOKEN]).toEqual([
    ["a.png"],
    undefined,
    "[redacted]",
  ]);
  for (const args of [{ amount: "x" }, "x"])
    expect(await session.call("add", args)).toMatchObject({ error: true });
  const pids = JSON.parse((await session.call("fork", {})).text);
  expect(pids.map(isAlive)).toEqual([true, true]);
  await session.close();
  await expect.poll(() => pids.map(isAlive)).toEqual([false, false]);
});

test("a shared server that hangs or crashes fails the call, is ended, and starts again", async () => {
  const environment = await withServer({ command, shared: true }, { timeout: 2 });
  const [one, two] = [await start(environment), await start(environment)];
  const pids = JSON.parse((await one.call("fork", {})).text);
  await one.call("add", { amount: 2 });
  expect((await two.call("total", {})).text).toBe("2");
  await expect(one.call("hang", {})).rejects.toThrow("hang ran for more than 2 s.");
  await expect.poll(() => pids.map(isAlive)).toEqual([false, false]);
  await expect(two.call("crash", {})).rejects.toThrow(/failed in crash.*out of luck/s);
});

test("over HTTP: a session for each episode, ended with it; a server that is down stops the run", async () => {
  vi.stubEnv("SERVER_TOKEN", "the-server's-secret");
  const sessions = new Map();
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== "Bearer the-server's-secret")
      return response.writeHead(401).end("no key");
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => sessions.set(id, transport),
        onsessionclosed: (id) => sessions.delete(id),
      });
      await counter().connect(transport);
    }
    await transport.handleRequest(request, response);
  }).listen(0, "127.0.0.1");
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  await expect(withServer({ url })).rejects.toThrow(/does not start.*no key/);
  const environment = await withServer({ url, apiKeyEnv: "SERVER_TOKEN" });
  await expect(withServer({ url, apiKeyEnv: "SERVER_TOKEN", tools: ["sub"] })).rejects.toThrow(
    /no tool sub. It has add/,
  );
  const [one, two] = [await start(environment), await start(environment)];
  expect([await one.call("add", { amount: 2 }), await two.call("add", { amount: 3 })]).toMatchObject([
    { text: "2" },
    { text: "3" },
  ]);
  expect(sessions.size).toBe(2);
  await one.close();
  expect(sessions.size).toBe(1);
  stop();
  await expect(two.call("total", {})).rejects.toThrow(EnvironmentDown);
});

test.each([
  [{ command: ["sh", "-c", "echo no such module >&2"] }, /does not start.*no such module/s],
  [{ command: ["./missing"] }, /does not start.*ENOENT/s],
  [{ command, env: ["UNSET_VARIABLE"] }, /UNSET_VARIABLE is not set/],
])("a server that cannot start is bad input (%#)", async (mcp, message) => {
  await expect(withServer(mcp)).rejects.toMatchObject({
    name: "InputError",
    message: expect.stringMatching(message),
  });
});
