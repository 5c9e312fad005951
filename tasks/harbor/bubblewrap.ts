/**
 * A sandbox with no images: this machine's programs, read-only, over a private folder. It shares the kernel
 * with us, and bounds neither processor time nor the disk as a whole.
 */
import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { chmod, readdir, rename, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { layoutOf, RESERVED, unpack } from "./layout.ts";
import { onHost, type Sandbox } from "./sandbox.ts";
import { BASH, quote, Shell } from "./shell.ts";

const PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const SYSTEM = [
  ...["/", "/usr/", "/usr/local/"].flatMap((prefix) =>
    ["bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share"].map((name) => prefix + name),
  ),
  ...["alternatives", "ld.so.cache", "ssl/certs", "os-release"].map((name) => `/etc/${name}`),
].filter((path) => RESERVED.test(path));
const ETC = {
  passwd: "root:x:0:0:root:/root:/bin/bash\n",
  group: "root:x:0:\n",
  hosts: "127.0.0.1 localhost sandbox\n::1 localhost\n",
};
const ISOLATION = [
  ..."--unshare-all --unshare-user --uid 0 --gid 0 --cap-drop ALL --hostname sandbox".split(" "),
  ..."--as-pid-1 --die-with-parent --new-session".split(" "),
];
/** Root would stay the owner of this machine's files and devices inside, so the sandbox belongs to nobody. */
const OWNER = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
const MAX_PROCESSES = 4096;
const MAX_FILE_KIB = 10 * 2 ** 20;

function systemMounts(hidden: string[]): string[] {
  const present = SYSTEM.filter((path) => existsSync(path));
  const mounts = present.flatMap((path) =>
    lstatSync(path).isSymbolicLink() && !path.startsWith("/etc")
      ? ["--symlink", readlinkSync(path), path]
      : ["--ro-bind", path, path],
  );
  const masks = hidden
    .map((path) => realpathSync(path))
    .filter((path) => present.some((above) => path.startsWith(`${above}/`)));
  return [
    "--tmpfs",
    "/usr",
    "--tmpfs",
    "/etc",
    ...mounts,
    ...masks.flatMap((path) => ["--tmpfs", path, "--remount-ro", path]),
  ];
}

/** The agent's files, less what the tests rely on. A link stays a link, which leads nowhere outside the sandbox. */
async function agentMounts(root: string): Promise<string[]> {
  await chmod(root, 0o755);
  const paths = (await readdir(root)).map((name) => `/${name}`).filter((path) => !RESERVED.test(path));
  const isFolder = (path: string): boolean => existsSync(root + path) && lstatSync(root + path).isDirectory();
  if (isFolder("/logs")) paths.push(...["/logs/agent", "/logs/artifacts"].filter(isFolder));
  return paths.flatMap((path) =>
    lstatSync(root + path).isSymbolicLink()
      ? ["--symlink", readlinkSync(root + path), path]
      : ["--bind", root + path, path],
  );
}

async function handOver(path: string): Promise<void> {
  if (OWNER) await onHost(["chown", "-hR", `${OWNER.uid}:${OWNER.gid}`, path]);
}

/** `hidden` are folders that stay out of sight even if they lie among the system's. */
export function bubblewrap(hidden: string[]): Sandbox {
  function start(before: string[], after: string[], setup: string): Promise<Shell> {
    const command = [
      ...[
        "bwrap",
        ...ISOLATION,
        ...before,
        ...systemMounts([...hidden, tmpdir()]),
        "--proc",
        "/proc",
        "--dev",
        "/dev",
      ],
      ...[...after, ...["/usr", "/etc", "/proc"].flatMap((path) => ["--remount-ro", path])],
      ...["--setenv", "PATH", PATH, ...BASH],
    ];
    const env = { PATH: process.env.PATH, HOME: "/root", LANG: "C.UTF-8" };
    return Shell.open(command, { cwd: "/", env, ...OWNER }, setup);
  }
  return {
    name: "bubblewrap",
    fault: async () => start([], [], "").then((shell) => shell.close().then(() => undefined), messageOf),
    async plan(task) {
      const layout = await layoutOf(task);
      const memory = task.config.environment.memory_mb;
      const setup = [
        `ulimit -u ${MAX_PROCESSES}; ulimit -f ${MAX_FILE_KIB}; ulimit -c 0`,
        memory ? `ulimit -d ${Math.ceil(1024 * memory)}` : "",
        ...Object.entries(layout.variables).map(([name, value]) => `export ${name}=${quote(value)}`),
        `cd ${quote(layout.workdir)}`,
      ].join("\n");
      return async (scratch, solution) => {
        const root = join(scratch, "root");
        await unpack(layout, root);
        // The agent cannot reach this folder by its own name, so it cannot put a link in its place.
        const sources = join(scratch, "src");
        await rename(join(root, "usr/src"), sources);
        for (const [name, text] of Object.entries(ETC)) await writeFile(join(scratch, name), text);
        await handOver(scratch);
        const shared = (online: boolean): string[] => [
          ...["--bind", sources, "/usr/src"],
          ...Object.keys(ETC).flatMap((name) => ["--ro-bind", join(scratch, name), `/etc/${name}`]),
          ...(online ? ["--share-net", "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf"] : []),
        ];
        const given = solution ? ["--bind", solution, "/solution"] : [];
        const shell = await start(["--bind", root, "/"], [...shared(task.network.agent), ...given], setup);
        let examiner: Shell | undefined;
        return {
          shell,
          async examine(tests) {
            await shell.close();
            await handOver(tests);
            const own = ["--bind", tests, "/tests", "--tmpfs", "/logs/verifier"];
            // Python would run whatever the agent left in its home folder at every start.
            const safe = ["--setenv", "PYTHONNOUSERSITE", "1"];
            examiner = await start(
              await agentMounts(root),
              [...shared(task.network.tests), ...own, ...safe],
              setup,
            );
            return examiner;
          },
          close: async () => void (await Promise.all([shell.close(), examiner?.close()])),
        };
      };
    },
  };
}
