import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { programVersion } from "../../core/files.ts";
import { runCommand, runProgram } from "../../core/process.ts";
import { ROOT, scratch, write } from "../buffer/setup.ts";
import { isAlive } from "./support.ts";

const sh = (script, options = {}) =>
  runProgram(["sh", "-c", script], { cwd: ".", env: process.env, input: "", timeout: 60, ...options });

test("two hundred programs share one set of listeners, and each gets its own output", async () => {
  const before = process.listenerCount("SIGINT");
  const runs = Array.from({ length: 200 }, (_, i) => sh("cat", { input: `n${i}`, capture: 10 }));
  expect(process.listenerCount("SIGINT")).toBe(before + 1);
  expect((await Promise.all(runs)).map(({ output }) => output)).toEqual(runs.map((_, i) => `n${i}`));
  expect(process.listenerCount("SIGINT")).toBe(before);
});

test("only the end of a long output is kept, apart from the errors", async () => {
  const result = await sh("seq 100000; echo oops >&2; exit 3", { capture: 7, input: "x".repeat(1e6) });
  expect(result).toEqual({ timedOut: false, exitCode: 3, output: "100000\n", errors: "oops\n" });
});

test("a missing program is named", async () => {
  const result = await runProgram(["no-such-program"], { cwd: ".", env: {}, input: "", timeout: 60 });
  expect(result.exitCode).toBeUndefined();
  expect(result.errors).toContain("no-such-program ENOENT");
});

test.runIf(process.platform === "linux")("an abort ends a child in a session of its own too", async () => {
  const [cwd, stop] = [scratch(), new AbortController()];
  const run = sh("setsid sh -c 'echo $$ > p; mv p pid; exec sleep 60' & wait", { cwd, signal: stop.signal });
  const pid = await vi.waitFor(() => Number(readFileSync(`${cwd}/pid`, "utf8")), 30_000);
  expect(isAlive(pid)).toBe(true);
  stop.abort();
  expect(await run).toMatchObject({ timedOut: false, exitCode: undefined });
  await vi.waitFor(() => expect(isAlive(pid)).toBe(false), 30_000);
});

test("a program and its children do not outlive a kill -9 of ours", async () => {
  const cwd = scratch();
  const code = `import { runProgram } from "./core/process.ts";
    void runProgram(["sh", "-c", "sleep 60 & echo $$ $! > p; mv p pids; wait"], { cwd: process.argv[1], env: process.env, input: "", timeout: 60 });
    console.log("started");`;
  const ours = spawn(process.execPath, ["--import=tsx", "--input-type=module", "-e", code, cwd], {
    cwd: ROOT,
  });
  await once(ours.stdout, "data");
  const pids = await vi.waitFor(() => readFileSync(`${cwd}/pids`, "utf8").match(/\d+/g), 30_000);
  expect(pids.map(isAlive)).toEqual([true, true]);
  ours.kill("SIGKILL");
  await vi.waitFor(() => expect(pids.map(isAlive)).toEqual([false, false]), 30_000);
});

test("a program's version follows its script, and not its interpreter", async () => {
  const versionOf = (interpreter, script) => {
    const dir = scratch();
    write(dir, "server.py", script);
    return programVersion([write(dir, "bin/python3", interpreter), "server.py"], dir);
  };
  expect(await versionOf("3.12", "a")).toBe(await versionOf("3.13", "a"));
  expect(await versionOf("3.12", "a")).not.toBe(await versionOf("3.12", "b"));
});

test("a kill -9 leaves no temporary folder of ours, and all of another's", async () => {
  const TMPDIR = scratch();
  write(TMPDIR, "coevo-another-episode/file", "");
  const code = `import { openFolder } from "./tasks/own/folder.ts"; import fs from "node:fs";
    fs.writeFileSync(openFolder().path() + "/file", ""); console.log("started"); setTimeout(() => {}, 60_000);`;
  const env = { ...process.env, TMPDIR, TSX_DISABLE_CACHE: "1" };
  const ours = spawn(process.execPath, ["--import=tsx", "--input-type=module", "-e", code], {
    cwd: ROOT,
    env,
  });
  const left = () => readdirSync(TMPDIR).filter((name) => name.startsWith("coevo-"));
  await once(ours.stdout, "data");
  expect(left()).toHaveLength(2);
  ours.kill("SIGKILL");
  await vi.waitFor(() => expect(left()).toEqual(["coevo-another-episode"]), 30_000);
});

test("a command's log and error show no key, even one that is written in two parts", async () => {
  const log = `${scratch()}/log`;
  const script = "printf 'a hf-12345'; sleep 0.1; echo 67890; printf 'b given-secret' >&2; exit 1";
  vi.stubEnv("HF_TOKEN", "hf-1234567890");
  onTestFinished(() => void vi.unstubAllEnvs());
  const failure = runCommand(["sh", "-c", script], {}, 60, log, ["given-secret"]);
  await expect(failure).rejects.toThrow(/code 1:\na \[redacted\]\nb \[redacted\]\n/);
  expect(readFileSync(log, "utf8")).toBe("a [redacted]\nb [redacted]\n");
});
