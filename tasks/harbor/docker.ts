/**
 * A container for the agent, and a second one for the tests, from a snapshot of the first. Nothing of this
 * machine is mounted. An agent that is root can still replace programs that the tests call.
 */
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { EnvironmentDown } from "../environment.ts";
import type { HarborTask } from "./folder.ts";
import { type Box, onHost, type Sandbox } from "./sandbox.ts";
import { BASH, Shell } from "./shell.ts";

const MAX_PROCESSES = 4096;

async function fault(): Promise<string | undefined> {
  const { exitCode, errors } = await onHost(["docker", "version"], 30);
  return exitCode === 0 ? undefined : errors.slice(-300) || "it does not answer.";
}

/** A failure is the task's only while the engine answers. */
async function assertUp(): Promise<void> {
  const down = await fault();
  if (down) throw new EnvironmentDown(`Docker is down: ${down.trim()}`);
}

async function run(words: string[], timeout?: number): Promise<void> {
  const { exitCode, timedOut, errors } = await onHost(["docker", ...words], timeout);
  if (exitCode === 0) return;
  await assertUp();
  throw new Error(
    `docker ${words[0]} ${timedOut ? "ran out of time" : "failed"}: ${errors.slice(-1000).trim()}`,
  );
}

async function imageOf({ folder, digest, config: { environment } }: HarborTask): Promise<string> {
  const { docker_image: named, build_timeout_sec: seconds } = environment;
  const image = named ?? `coevo-task:${digest.slice(0, 16)}`;
  if ((await onHost(["docker", "image", "inspect", image])).exitCode !== 0)
    await run(named ? ["pull", image] : ["build", "--tag", image, join(folder, "environment")], seconds);
  return image;
}

const option = (name: string, value: unknown): string[] =>
  value === undefined ? [] : [`--${name}=${value}`];

async function openBox(task: HarborTask, image: string, solution?: string): Promise<Box> {
  const { agent, verifier, environment } = task.config;
  const name = `coevo-${randomUUID()}`;
  const shells: Shell[] = [];

  /** It ends, and is removed, when its input does: also if we are killed. */
  async function start(container: string, words: string[], copies: string[][]): Promise<Shell> {
    await run([
      ...[
        "create",
        "--rm",
        "--interactive",
        `--name=${container}`,
        `--pids-limit=${MAX_PROCESSES}`,
        "--log-driver=none",
      ],
      ...option("cpus", environment.cpus),
      ...option("memory", environment.memory_mb && `${environment.memory_mb}m`),
      ...option("workdir", environment.workdir),
      ...words,
    ]);
    for (const [from, to] of copies) await run(["cp", `${from}/.`, `${container}:${to}`]);
    const command = ["docker", "start", "--attach", "--interactive", container];
    const setup = "mkdir -p /logs/agent /logs/artifacts";
    shells.push(await Shell.open(command, { cwd: process.cwd(), env: process.env }, setup));
    return shells[shells.length - 1];
  }

  async function close(): Promise<void> {
    await Promise.all(shells.map((shell) => shell.close()));
    await onHost(["docker", "rm", "--force", "--volumes", `${name}-tests`, name]);
    await onHost(["docker", "rmi", "--force", name]);
  }

  try {
    const context = join(task.folder, "environment");
    const copies = solution ? [[solution, "/solution"]] : [];
    // With no Dockerfile, Harbor puts the environment's files into the working folder.
    if (existsSync(context) && !existsSync(join(context, "Dockerfile")))
      copies.push([context, environment.workdir ?? ((await setting(image, "WorkingDir")) || "/")]);
    const network = option("network", task.network.agent ? undefined : "none");
    const shell = await start(name, [...network, ...option("user", agent.user), image, ...BASH], copies);
    return {
      shell,
      close,
      async examine(tests) {
        await run(["commit", name, name]);
        // On one network with the agent's container, the tests reach the services that it left running.
        const together = task.network.agent === task.network.tests;
        if (!together) await shell.endProcesses();
        const words = [
          ...option("network", together ? `container:${name}` : task.network.tests ? undefined : "none"),
          // The snapshot would run as the agent's user.
          ...option("user", verifier.user ?? ((await setting(image, "User")) || 0)),
          ...[
            `--volumes-from=${name}`,
            "--mount=type=volume,dst=/tests,volume-nocopy",
            "--tmpfs=/logs/verifier:mode=1777",
          ],
          ...[`--entrypoint=${BASH[0]}`, name, ...BASH.slice(1)],
        ];
        return start(`${name}-tests`, words, [[tests, "/tests"]]);
      },
    };
  } catch (error) {
    await close();
    await assertUp();
    throw error;
  }
}

async function setting(image: string, key: "User" | "WorkingDir"): Promise<string> {
  const { output } = await onHost(["docker", "image", "inspect", "--format={{json .Config}}", image]);
  return JSON.parse(output)[key] ?? "";
}

export const docker = (): Sandbox => ({
  name: "docker",
  fault,
  async plan(task) {
    let image: Promise<string> | undefined;
    return async (_, solution) => {
      image ??= imageOf(task).catch((error) => {
        image = undefined;
        throw error;
      });
      return openBox(task, await image, solution);
    };
  },
});
