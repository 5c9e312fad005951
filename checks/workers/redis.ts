/** A Redis server of our own, on a free loopback port and with a password. */
import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

export async function startRedis(...flags: string[]) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  const [dir, password] = [mkdtempSync(join(tmpdir(), "coevo-redis-")), randomUUID()];
  const settings = { bind: "127.0.0.1", port, dir, save: "", requirepass: password };
  const args = [...Object.entries(settings).flatMap(([key, value]) => [`--${key}`, `${value}`]), ...flags];
  let server: ChildProcess;

  const start = (): Promise<void> =>
    new Promise((resolve, reject) => {
      server = spawn(process.env.REDIS_SERVER ?? "redis-server", args, {
        stdio: ["ignore", "pipe", "inherit"],
      });
      server.on("error", reject).on("exit", () => reject(new Error("Redis did not start.")));
      server.stdout?.on("data", (text) => String(text).includes("Ready to accept") && resolve());
    });
  async function kill(): Promise<void> {
    if (server.kill("SIGKILL")) await once(server, "exit");
  }

  await start();
  const close = (): Promise<void> => kill().then(() => rmSync(dir, { recursive: true }));
  return { url: `redis://:${password}@127.0.0.1:${port}`, password, start, kill, close };
}
