/**
 * CPU time and peak memory of the commands that read and fill a buffer, on an input and on one ten times as large.
 * Each command is one library call. It fails if one takes over 15 times as long. It runs the built package.
 * Usage: npx tsx bench/scale/data.ts [--only PATTERN] [--import-mb 10] [--dist dist]
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { FORMATS } from "../../grpo/export/formats.ts";
import { renderTable } from "../../pipeline/cli/table.ts";
import { TABS } from "../../pipeline/report/render.ts";
import { episodeOf } from "../../tests/buffer/samples.ts";
import { campaignOf, longPrompt, RECORDS, writeRecords } from "./data-inputs.ts";

const { values: flags } = parseArgs({
  options: {
    only: { type: "string", default: "" },
    "import-mb": { type: "string", default: "10" },
    dist: { type: "string", default: join(import.meta.dirname, "../../dist") },
  },
});
const cli = resolve(flags.dist, "pipeline/cli/main.js");

/** Node's arguments, for an input and a path to write to. */
type Commands = Record<string, (input: string, out: string) => string[]>;

const on =
  (...args: string[]): Commands[string] =>
  (dir, out) => [cli, ...args.map((arg) => arg.replace("OUT", out)), "--dir", dir];
const library =
  (code: string): Commands[string] =>
  (dir) => [
    "--input-type=module",
    "-e",
    `const { ReplayBuffer, startViewer } = await import("${pathToFileURL(resolve(flags.dist, "index.js"))}");
     const dir = process.argv[1], buffer = await ReplayBuffer.open(dir); ${code}`,
    dir,
  ];
const pages = [...Object.keys(TABS), "trajectory&id=train-1-1&beside=ID"];

const PAGES = (id: string): Commands => ({
  report: (dir, out) => [cli, "report", dir, "--out", `${out}.html`],
  "view, every page": library(`const { url, close } = await startViewer(dir, { port: 0 });
    for (const page of ${JSON.stringify(pages).replace("ID", id)}) if (!(await fetch(url + "?page=" + page)).ok) throw page;
    await close()`),
});
const EPISODES: Commands = {
  "sql, turns as a table": on("sql", "FROM turns"),
  "sql, messages as CSV": on("sql", "FROM messages", "--out", "OUT.csv"),
  "sql, tool_errors": on("sql", "FROM tool_errors"),
  "buffer.read": library("await buffer.read('true')"),
  "buffer.stream": library(
    "for await (const _ of buffer.stream('SELECT completion_ids, logprobs FROM turns'));",
  ),
  ...Object.fromEntries(
    Object.keys(FORMATS).map((name) => [`export ${name}`, on("export", "--format", name, "--out", "OUT")]),
  ),
  ...PAGES("e1"),
};
const RECORD_READERS: Commands = {
  status: on("status"),
  "sql, pass_at_k": on("sql", "FROM pass_at_k"),
  "harness log": on("harness", "log"),
  "harness show": on("harness", "show"),
  "harness diff": on("harness", "diff", "current", "current"),
  ...PAGES("train-1-2"),
};

type Case = [unit: string, size: number, make: (path: string, size: number) => Promise<string>, Commands];
const CASES: Case[] = [
  ["tasks", 1000, (dir, n) => campaignOf(dir, 1, 2 * n), { status: on("status"), ...EPISODES }],
  ["turns", 5, (dir, n) => campaignOf(dir, 1, 400, (id) => episodeOf(id, n)), EPISODES],
  ["prompt tokens", 3000, (dir, n) => campaignOf(dir, 1, 400, (id) => longPrompt(id, n)), EPISODES],
  ["cycles", 20, campaignOf, RECORD_READERS],
  ...Object.keys(RECORDS).map(
    (format): Case => [
      "MB",
      Number(flags["import-mb"]),
      (path, megabytes) => writeRecords(path, format, megabytes),
      { [`import ${format}`]: (path, out) => [cli, "import", path, "--dir", out] },
    ],
  ),
];

const PROBE = `data:text/javascript,import { writeSync } from "node:fs";
  process.on("exit", () => writeSync(3, JSON.stringify(process.resourceUsage())))`;

async function measure(args: string[]): Promise<{ seconds: number; megabytes: number }> {
  const child = spawn(process.execPath, ["--import", PROBE, ...args], {
    stdio: ["ignore", "ignore", "pipe", "pipe"],
  });
  const [[code], errors, usage] = await Promise.all([
    once(child, "exit"),
    ...[2, 3].map((fd) => text(child.stdio[fd] as Readable)),
  ]);
  if (code !== 0) throw new Error(`${args.join(" ")} failed: ${errors}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(usage);
  return { seconds: (userCPUTime + systemCPUTime) / 1e6, megabytes: Math.round(maxRSS / 1024) };
}

const table = [];
for (const [unit, size, make, all] of CASES) {
  const commands = Object.entries(all).filter(([name]) => new RegExp(flags.only).test(`${unit}: ${name}`));
  if (commands.length === 0) continue;
  const root = await mkdtemp(join(tmpdir(), "coevo-bench-"));
  try {
    const inputs = [await make(join(root, "small"), size), await make(join(root, "large"), 10 * size)];
    for (const [name, argsOf] of commands) {
      const run = async (input: string) => measure(argsOf(input, join(await mkdtemp(`${root}/`), "out")));
      const [small, large] = [await run(inputs[0]), await run(inputs[1])];
      console.error(`${unit}: ${name}`);
      if (large.seconds > 15 * small.seconds) process.exitCode = 1;
      table.push({
        input: `${size} to ${10 * size} ${unit}`,
        command: name,
        "CPU s": small.seconds.toFixed(2),
        "at 10x": large.seconds.toFixed(2),
        "peak MB": small.megabytes,
        "MB at 10x": large.megabytes,
      });
    }
  } finally {
    await rm(root, { recursive: true, force: true });
  }
}
console.log(renderTable(table));
