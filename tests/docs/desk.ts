/**
 * A reader's folder, with the built package installed and a finished campaign. The docs' text runs here as it stands,
 * on stand-ins: the tiny model under the default model's name, `SMALL` over every config, and the flags in `FLAGS`.
 */
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, vi } from "vitest";
import { parse, stringify } from "yaml";
import { write } from "../buffer/setup.ts";
import { tinyFiles } from "../support/tiny-model.ts";
import { ROOT } from "./pages.ts";

const MODEL = "models--HuggingFaceTB--SmolLM2-135M-Instruct";
const SMALL = {
  cycles: 1,
  rollout: { maxTokens: 4, maxTurns: 1 },
  collect: { tasks: 3, samples: 2 },
  evolve: { candidates: 1 },
};
const SMALL_SUITE = { train: 3, validation: 5, test: 2 };
/** A line's own flags come after these, and so win. */
const FLAGS = { compare: ["--seeds", "1", "--modes", "co-evolve,harness-only"], schedule: ["--cycles", "1"] };

/** Programs that the shell parses and does not run, with why. Any other is not found, and fails its block. */
const NOT_RUN = {
  npm: "it installs, tests and measures: checks/install and .ci/run do that",
  tsx: "benchmarks take minutes",
  vllm: "it needs a GPU",
  tail: "it follows a file for ever",
  jq: "it may not be installed",
  curl: "it posts to a chat service",
};

/** Commands whose flags and config are checked, and that do not run, with why. */
export const ONLY_PARSED = {
  "worker coevo.yaml": "it needs Redis: checks/workers runs it",
  "run bench/trainers/trl.yaml": "it needs Python: checks/trainers runs that trainer",
  "run bench/reasoning-gym/coevo.yaml": "it needs Python: checks/environments runs that bridge",
  "run bench/own-agent/coevo.yaml":
    "it starts a process for each episode: tests/aegis/own-agent.test.ts does too",
};

export function tsc(cwd, ...args) {
  const { status, stdout } = spawnSync(join(ROOT, "node_modules/.bin/tsc"), args, { cwd, encoding: "utf8" });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
}

function shrunk(name, text) {
  if (name.endsWith(".csv"))
    return text
      .split("\n")
      .filter((_, i) => i % 5 === 0)
      .join("\n");
  const config = parse(text);
  if (config.tasks?.suite) Object.assign(config.tasks, SMALL_SUITE);
  return stringify(config.tasks ? { ...config, ...SMALL } : config);
}

function copySmall(from, to) {
  cpSync(join(ROOT, from), to, { recursive: true });
  for (const name of readdirSync(to, { recursive: true }).filter((path) => /\.(yaml|csv)$/.test(path)))
    write(to, name, shrunk(name, readFileSync(join(to, name), "utf8")));
}

/** Gives the folder of the package. `root` then resolves "coevo" to it. */
export function install(root) {
  const home = join(root, "node_modules/coevo");
  tsc(ROOT, "--outDir", join(home, "dist"), "--noCheck");
  cpSync(join(ROOT, "package.json"), join(home, "package.json"));
  symlinkSync(join(ROOT, "node_modules"), join(home, "node_modules"));
  copySmall("templates", join(home, "templates"));
  for (const [name, data] of Object.entries(tinyFiles({ num_hidden_layers: 1 })))
    write(root, `hub/${MODEL}/snapshots/tiny/${name}`, data);
  write(root, `hub/${MODEL}/refs/main`, "tiny");
  vi.stubEnv("HF_HUB_CACHE", join(root, "hub"));
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  return home;
}

/** Runs one command in this process, which spares loading the model's runtime for each. */
async function coevo(home, [name, ...args], input) {
  const program = (await import(join(home, "dist/pipeline/cli/program.js"))).createProgram();
  if (`${name} ${args[0]}` in ONLY_PARSED) {
    const { loadConfig } = await import(join(home, "dist/index.js"));
    program.commands
      .find((command) => command.name() === name)
      .action((path, { set }) => loadConfig(path, set));
  }
  const listeners = ["SIGINT", "SIGTERM"].map((signal) => [signal, process.listeners(signal)]);
  const spies = [
    vi.spyOn(process, "stdin", "get").mockReturnValue(Readable.from([input])),
    ...[process.stdout, process.stderr].map((stream) => vi.spyOn(stream, "write").mockReturnValue(true)),
    ...["log", "error"].map((method) => vi.spyOn(console, method).mockReturnValue()),
  ];
  try {
    await program.parseAsync([name, ...(FLAGS[name] ?? []), ...args], { from: "user" });
    expect(process.exitCode ?? 0).toBe(0);
  } finally {
    process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
    for (const [signal, before] of listeners)
      for (const listener of process.listeners(signal))
        if (!before.includes(listener)) process.off(signal, listener);
  }
}

const PRELUDE = `PATH=
${Object.keys(NOT_RUN)
  .map((name) => `${name}() { :; }`)
  .join("\n")}
npx() { "$@"; }
coevo() { printf '%s\\037' "$PWD" "$(command -p cat)" "$@" >&3; printf '\\036' >&3; read -r _ <&3; }
`;

/** Runs a script in a real shell, in the current folder. Its `coevo` hands each command to us, and waits. */
export async function shell(home, script) {
  const child = spawn("sh", ["-ec", PRELUDE + script], { stdio: ["ignore", "ignore", "pipe", "pipe"] });
  const [errors, ended] = [child.stderr.toArray(), once(child, "exit")];
  const start = process.cwd();
  let message = "";
  try {
    for await (const chunk of child.stdio[3]) {
      message += chunk;
      if (!message.endsWith("\x1e")) continue;
      const [folder, input, ...args] = message.split("\x1f").slice(0, -1);
      message = "";
      process.chdir(folder);
      await coevo(home, args, input).catch((cause) => {
        throw new Error(`coevo ${args.join(" ")}: ${cause.message}`, { cause });
      });
      child.stdio[3].write("\n");
    }
    expect([(await ended)[0], (await errors).join("")]).toEqual([0, ""]);
  } finally {
    child.kill();
    process.chdir(start);
  }
}

/** Fills the current folder with what the pages take for granted. */
export async function furnish(home) {
  await shell(home, "coevo init");
  write(".", "harness/memory/units.md", "Weigh in kilograms.");
  write(".", "query.sql", "FROM cycles");
  // A random model never gives an exact answer, and an export needs rewards that differ.
  write(
    ".",
    "coevo.yaml",
    readFileSync("coevo.yaml", "utf8").replace("exact", '{ type: regex, pattern: "[a-p]" }'),
  );
  await shell(home, "coevo run coevo.yaml");
}

export function enter(folder) {
  mkdirSync(folder, { recursive: true });
  process.chdir(folder);
}

/** The README and benchmarks.md speak of a checkout. */
export function checkOut() {
  for (const folder of ["configs", "bench"]) copySmall(folder, folder);
  mkdirSync("docs");
}
