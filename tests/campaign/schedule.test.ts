import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scheduleCampaign } from "../../pipeline/schedule/schedule.ts";
import { campaignStatus } from "../../pipeline/status.ts";
import { column, openBuffer, ROOT, write } from "../buffer/setup.ts";
import { serve } from "../providers/server.ts";
import { campaignOn, colourRows } from "../support/scripted.ts";

function start(...args) {
  const child = spawn(process.execPath, ["--import", "tsx", "pipeline/cli/main.ts", ...args], { cwd: ROOT });
  onTestFinished(() => child.kill("SIGKILL"));
  const ended = once(child, "close");
  let log = "";
  child.stderr.on("data", (text) => {
    log += text;
  });
  async function until(pattern) {
    while (!pattern.test(log)) {
      expect(child.exitCode, log).toBeNull();
      await Promise.race([once(child.stderr, "data"), ended]);
    }
  }
  return { child, ended, until };
}

async function served(script) {
  const { endpoint } = await serve(script);
  const settings = { mode: "frozen", policy: endpoint, collect: { tasks: 9, samples: 1 } };
  const { config, dir } = campaignOn(colourRows(2), settings);
  const hook = { run: ["sh", "-c", 'cat >> "$0"', `${dir}.log`] };
  return { config, dir, path: write(dirname(dir), "coevo.yaml", JSON.stringify({ ...config, hook })) };
}

test("a schedule outlives a failed tick, and reads config and tasks anew at the next", async () => {
  const { config, dir, path } = await served(() => "red");
  const text = readFileSync(path, "utf8");
  const { ended, until } = start("schedule", path, "--cron", "* * * * * *", "--dir", dir, "--cycles", "2");
  await until(/cycle 0: measure/);
  writeFileSync(path, "cycles: [");
  await until(/no cycle finished: .*coevo.yaml/);
  await expect(
    scheduleCampaign(write(dirname(dir), "other.yaml", text), { dir, cron: "0 3 * * *" }),
  ).rejects.toThrow(/is scheduling the campaign/);
  appendFileSync(config.tasks.file, `\n${JSON.stringify({ prompt: "new", answer: "red", split: "train" })}`);
  writeFileSync(path, text);
  expect(await ended).toEqual([0, null]);
  expect(await column(await openBuffer(dir), "SELECT cycle FROM trajectories WHERE prompt = 'new'")).toEqual([
    2,
  ]);
  expect(JSON.parse(readFileSync(`${dir}.log`, "utf8").split("\n")[0])).toMatchObject({ event: "failed" });
  expect((await campaignStatus(dir)).state).toBe("finished");
});

test("status tells a waiting scheduler from a killed one, and ticks are in the given time zone", async () => {
  const { dir, path } = await served(() => "red");
  const { child, ended, until } = start(
    "schedule",
    path,
    "--cron",
    "0 3 29 2 *",
    "--timezone",
    "Asia/Tokyo",
    "--dir",
    dir,
  );
  await until(/next tick: \d+-02-29 03:00:00 Asia\/Tokyo/);
  expect(await campaignStatus(dir)).toMatchObject({
    state: "waiting",
    waitingFor: "tick",
    schedule: { nextTick: expect.stringContaining("-02-28T18:00:00") },
  });
  child.kill("SIGKILL");
  await ended;
  expect(await campaignStatus(dir)).toMatchObject({ state: "killed", schedule: null });
});

test("SIGTERM ends a scheduler and its cycle, though the endpoint hangs", async () => {
  let asked = null;
  const wasAsked = new Promise((resolve) => {
    asked = resolve;
  });
  const { dir, path } = await served(() => asked);
  const { child, ended } = start("schedule", path, "--cron", "* * * * * *", "--dir", dir);
  await wasAsked;
  expect((await campaignStatus(dir)).state).toBe("running");
  child.kill("SIGTERM");
  expect(await ended).toEqual([143, null]);
  expect((await campaignStatus(dir)).state).toBe("stopped");
});

test.each([
  [{ cron: "0 25 * * *" }, /"0 25 \* \* \*" cannot be used/],
  [{ cron: "0 0 30 2 *" }, /no time in the future/],
  [{ cron: "0 3 * * *", timezone: "Mars/Olympus" }, /is no time zone/],
])("%j is refused", async (options, message) => {
  await expect(scheduleCampaign("none.yaml", { dir: "none", ...options })).rejects.toThrow(message);
});
