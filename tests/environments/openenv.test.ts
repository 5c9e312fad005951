/** The faults of a server, on a stand-in. checks/environments/openenv.ts runs real ones. */
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { InputError } from "../../core/errors.ts";
import { EnvironmentDown } from "../../tasks/environment.ts";
import { actionsOf } from "../../tasks/openenv/actions.ts";
import { load } from "./support.ts";

const SCHEMA = { action: { properties: { say: { type: "string" }, metadata: {} }, required: ["say"] } };
const seen = (observation, rest = {}) => ({ type: "observation", data: { observation, ...rest } });

/** Its WebSocket knows only messages of under 126 bytes. `step` answers what the agent says, or with nothing hangs up. */
async function serve({ reset = ({ seed }) => seen({ text: `Task ${seed}`, metadata: { key: 1 } }), step }) {
  const server = createServer((_, response) =>
    response.setHeader("connection", "close").end(JSON.stringify(SCHEMA)),
  );
  server.on("upgrade", ({ headers }, socket) => {
    const key = `${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
    const accept = `Sec-WebSocket-Accept: ${createHash("sha1").update(key).digest("base64")}`;
    socket.write(`HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n${accept}\r\n\r\n`);
    socket.on("error", () => {});
    socket.on("data", (frame) => {
      const text = frame.subarray(6).map((byte, i) => byte ^ frame[2 + (i % 4)]);
      const { type, data } = frame[0] === 0x81 ? JSON.parse(text) : {};
      const reply = type === "reset" ? reset(data) : type === "step" && step(data.say, server);
      if (!reply) return socket.destroy();
      const body = Buffer.from(JSON.stringify(reply));
      socket.write(Buffer.concat([Buffer.from([0x81, body.length]), body]));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

async function session(step, settings = {}) {
  const environment = await load({ openenv: await serve({ step }), resets: 2, ...settings });
  const session = await environment.start(environment.tasks[1]);
  onTestFinished(session.close);
  return session;
}
const pays = (say) => seen({ a: "x", b: [1] }, { reward: Number(say) });

test("rewards add up or the last one counts, and metadata stays unseen", async () => {
  for (const [reward, total] of [
    ["sum", 1],
    ["last", 0.1],
  ]) {
    const episode = await session(pays, { reward });
    expect(episode.prompt).toBe("Task 1");
    expect(Object.keys(episode.tools[0].parameters.properties)).toEqual(["say"]);
    for (let i = 0; i < 10; i++)
      expect((await episode.call("act", { say: "0.1" })).text).toBe("a: x\nb: [1]");
    expect(await episode.verify("5")).toEqual({ reward: total, success: total === 1 });
  }
});

test("a plain reply is the action, and doing nothing never beats playing", async () => {
  expect((await (await session(pays)).verify("0.5")).reward).toBe(0.5);
  expect((await (await session(pays, { rewardRange: [-9, 0] })).verify(null)).reward).toBe(-9);
});

test.each([
  [() => ({ type: "error", data: { message: "boom", code: "EXECUTION_ERROR" } }), /failed in a step: boom/],
  [() => seen({}, { done: true }), /no reward/],
  [() => undefined, /closed the connection/],
])("a fault in one episode is its error", async (step, message) => {
  const error = await (await session(step)).call("act", { say: "" }).catch((error) => error);
  expect(error).not.toBeInstanceOf(EnvironmentDown);
  expect(error.message).toMatch(message);
});

test("a server that goes down stops the run", async () => {
  const episode = await session((_, server) => void server.close());
  await expect(episode.call("act", { say: "" })).rejects.toThrow(EnvironmentDown);
});

test("resets that do not make tasks are refused", async () => {
  let count = 0;
  const drifting = await serve({ reset: ({ seed }) => seen({ text: `Task ${seed}`, id: count++ }) });
  await expect(load({ openenv: drifting, resets: 3 })).rejects.toThrow(/same reset gave another observation/);
  expect((await load({ openenv: drifting, resets: 3, show: ["text"] })).tasks[2].prompt).toBe("Task 2");

  const alike = await serve({ reset: () => seen({ text: "Guess my word." }) });
  await expect(load({ openenv: alike })).rejects.toThrow(InputError);
  const { tasks } = await load({ openenv: alike, resets: 30, hiddenState: true });
  expect(new Set(tasks.map(({ split }) => split)).size).toBe(3);
  const listed = await load({ openenv: alike, resets: [{ word: "a", split: "dev" }], hiddenState: true });
  expect(listed.tasks).toMatchObject([{ id: 'word="a"', split: "validation" }]);
});

test("a tool that times out on the server is an error, and a bad call is the agent's to read", async () => {
  const socket = { ask: async () => ({ observation: { tools: [] } }) };
  const { resultOf } = await actionsOf({ action: { title: "Action", properties: {} } }, socket);
  const failed = (error_type) => resultOf({ observation: { error: { error_type, message: "No." } } });
  expect(failed("invalid_args")).toEqual({ text: "No.", error: true });
  for (const kind of ["timeout", "transport_error"]) expect(() => failed(kind)).toThrow(/tool failed: No/);
});
