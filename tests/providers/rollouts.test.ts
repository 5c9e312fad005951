import { expect, test, vi } from "vitest";
import { readHarnessSet } from "../../harness/variants.ts";
import { QueueSettings } from "../../pipeline/queue/settings.ts";
import { rollouts } from "../../pipeline/rollouts.ts";
import { toolbox } from "../../tasks/tools.ts";
import { openBuffer } from "../buffer/setup.ts";
import { campaignOn, colourRows, scriptedModel } from "../support/scripted.ts";

const PASS = { reward: 1, success: true };

async function setUp(verify = (_task) => PASS) {
  const { config } = campaignOn(colourRows(1));
  const [buffer, stopping] = [await openBuffer(), new AbortController()];
  const environment = {
    tasks: [],
    fingerprint: "",
    start: (task) => ({ ...toolbox([]), verify: () => verify(task) }),
  };
  const agent = { harness: await readHarnessSet(config.harness), model: scriptedModel(() => "red") };
  const campaign = { config, buffer, environment, emit() {}, signal: stopping.signal };
  const jobOf = (task) => ({
    task: { prompt: "Go.", split: "train", ...task },
    sample: 0,
    temperature: 1,
    draw: 0,
  });
  return {
    stopping,
    requests: agent.model.requests,
    run: (...tasks) => rollouts(campaign, 1, "collect", agent, tasks.map(jobOf)),
    stored: async () => (await buffer.read("true")).map(({ taskId }) => taskId),
  };
}

test("a finished episode is stored while others run, and none that ends after an abort is", async () => {
  const late = [];
  const { run, stored, stopping } = await setUp(({ id }) =>
    id === "quick" ? PASS : new Promise((_, reject) => late.push(reject)),
  );
  const running = run({ id: "quick" }, { id: "killed" }, { id: "stuck" });
  await vi.waitUntil(async () => (await stored()).length > 0, { timeout: 60_000 });
  stopping.abort(new Error("Ctrl-C"));
  late[0](new Error("The verifier was killed."));
  await expect(running).rejects.toThrow("Ctrl-C");
  expect(await stored()).toEqual(["quick"]);
});

test("an episode of another version of its task is not reused, and each version runs once", async () => {
  const { run, requests } = await setUp();
  const ids = [];
  for (const version of ["a", "b", "a", "c", "b"]) ids.push((await run({ id: "t", version }))[0].id);
  expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 1, 0, 3, 1]);
  expect(requests).toHaveLength(3);

  const [unversioned] = await run({ id: "old" });
  expect(await run({ id: "old", version: "a" })).toEqual([unversioned]);
  expect(await run({ id: "old", version: "b", isRevised: true })).toMatchObject([{ taskVersion: "b" }]);
});

test.each(["redis://:hunter2@127.0.0.1", "redis://127.0.0.1?password=hunter2"])(
  "a config cannot hold the queue's password, as in %s",
  (url) => {
    const { error } = QueueSettings.safeParse({ url });
    expect(error.message).toMatch(/give a URL|urlEnv/);
    expect(error.message).not.toContain("hunter2");
  },
);
