/** What needs no sandbox. checks/environments/harbor.ts runs tasks in bubblewrap. */
import { chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { InputError } from "../../core/errors.ts";
import { EnvironmentDown } from "../../tasks/environment.ts";
import { readTask } from "../../tasks/harbor/folder.ts";
import { layoutOf, unpack } from "../../tasks/harbor/layout.ts";
import { scratch, write } from "../buffer/setup.ts";
import { load } from "./support.ts";

afterEach(() => vi.unstubAllEnvs());

function task(files = {}, folder = scratch()) {
  const usual = {
    "task.toml": "",
    "instruction.md": "Do it.",
    "tests/test.sh": "",
    "environment/Dockerfile": "FROM ubuntu",
  };
  for (const [name, text] of Object.entries({ ...usual, ...files })) write(folder, name, text);
  return folder;
}

/** Gives the file that logs its calls. */
function standInForDocker() {
  const bin = scratch();
  write(bin, "package.json", '{"type": "module"}');
  chmodSync(write(bin, "docker", readFileSync(join(import.meta.dirname, "docker.mjs"))), 0o755);
  vi.stubEnv("PATH", `${bin}:${dirname(process.execPath)}`);
  vi.stubEnv("DOCKER_LOG", join(bin, "log"));
  return join(bin, "log");
}

test("with no sandbox, nothing runs", async () => {
  vi.stubEnv("PATH", scratch());
  const error = await load({ harbor: task() }).catch((error) => error);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(/only in a sandbox.*docker: .*ENOENT.*bubblewrap: .*spawn bwrap/s);
});

test("tasks are found, split and refused by name", async () => {
  standInForDocker();
  const root = scratch();
  task({ "instruction.md": "<!-- a CANARY -->\n# canary 2\n\nFirst.\n# canary 3" }, join(root, "test/a"));
  task({ "task.toml": '[metadata]\nsplit = "dev"' }, join(root, "test/b"));
  const refusals = [
    [{ "task.toml": "[[steps]]" }, "several steps"],
    [{ "task.toml": "[agent" }, "Invalid TOML"],
    [{ "task.toml": '[agent]\ntimeout_sec = "1"' }, "agent.timeout_sec"],
    [{ "task.toml": "[verifier.environment]" }, "separate verifier"],
    [{ "task.toml": `[environment.env]\nKEY = "$\{HOME}"` }, "the variable HOME"],
    [{ "environment/docker-compose.yaml": "" }, "Compose"],
    [
      { "tests/test.sh": "# pip install x\napt-get -y install curl" },
      "apt-get -y install, which needs tasks.network",
    ],
  ];
  for (const [i, [files]] of refusals.entries()) task(files, join(root, `x${i}`));
  const { tasks, refused } = await load({ harbor: root });
  expect(tasks).toMatchObject([
    { id: "test/a", prompt: "First.\n# canary 3", split: "test" },
    { id: "test/b", split: "validation" },
  ]);
  expect(refused).toEqual(refusals.map(([, cause], i) => expect.stringMatching(`^x${i}: .*${cause}`)));
});

test("a task changes with its tests and its files, and not with its solution or place", async () => {
  const digestOf = async (files) => (await readTask(task(files), "none")).digest;
  const digest = await digestOf({});
  expect(await digestOf({ "solution/solve.sh": "x", "tests/__pycache__/a.pyc": "x" })).toBe(digest);
  for (const name of ["tests/test.sh", "tests/deep/data", "environment/data"])
    expect(await digestOf({ [name]: "x" })).not.toBe(digest);
});

test("a Dockerfile that only copies is laid out as Docker would", async () => {
  const Dockerfile = `# a comment
    from python:3.12-slim
    ENV A=1 \\
        B="two words"
    WORKDIR /srv
    WORKDIR app
    COPY a.txt b.txt ./
    COPY a.txt renamed.txt
    COPY data /srv/data
    COPY b.txt /srv/data`;
  const files = { "environment/a.txt": "", "environment/b.txt": "", "environment/data/c.txt": "" };
  const layout = await layoutOf(
    await readTask(task({ ...files, "environment/Dockerfile": Dockerfile }), "none"),
  );
  expect(layout).toMatchObject({ workdir: "/srv/app", variables: { A: "1", B: "two words" } });
  const root = scratch();
  await unpack(layout, root);
  expect(readdirSync(join(root, "srv"), { recursive: true }).sort().join(" ")).toBe(
    "app app/a.txt app/b.txt app/renamed.txt data data/b.txt data/c.txt",
  );
});

test.each([
  ["FROM ubuntu\nRUN make", /Docker, for RUN make/],
  ["FROM swebench/some-repo", /Docker, for FROM/],
  ["FROM ubuntu\nFROM debian", /Docker, for FROM debian/],
  ["FROM ubuntu\nCOPY --from=other /a /a", /Docker, for COPY/],
  ["FROM ubuntu\nCOPY Dockerfile /etc/app.conf", /files in \/etc/],
  ["FROM ubuntu\nCOPY ../tests /app", /copies tests, which is missing/],
])("%j is not for bubblewrap", async (Dockerfile, message) => {
  await expect(
    layoutOf(await readTask(task({ "environment/Dockerfile": Dockerfile }), "none")),
  ).rejects.toThrow(message);
});

test("Docker is asked for two containers, and only the second gets the tests or a network", async () => {
  const log = standInForDocker();
  const folder = task({ "task.toml": '[agent]\nuser = "guest"\n[environment]\nmemory = "2G"' });
  const environment = await load({ harbor: folder, network: "tests" });
  const session = await environment.start(environment.tasks[0]);
  expect(await session.verify(null)).toEqual({ reward: 1, success: true });
  await session.close();
  const calls = readFileSync(log, "utf8")
    .replace(/coevo-[\da-f-]{36}/g, "BOX")
    .split("\n");
  const wanted = [
    /^build --tag coevo-task:\w+ .*environment$/,
    /^create --rm .*--memory=2048m --network=none --user=guest coevo-task:\w+ bash/,
    /^start .* BOX$/,
    /^commit BOX BOX$/,
    /^ended the processes of BOX$/,
    /^create (?!.*--network).*--user=app .*dst=\/tests,volume-nocopy --tmpfs=\/logs\/verifier.* BOX --norc/,
    /^cp .*tests\/\. BOX-tests:\/tests$/,
    /^start .* BOX-tests$/,
    /^ended the processes of BOX-tests$/,
    /^rm --force --volumes BOX-tests BOX$/,
    /^rmi --force BOX$/,
  ];
  expect(calls.filter((call) => !/^(version|image|$)/.test(call))).toEqual(
    wanted.map((call) => expect.stringMatching(call)),
  );

  writeFileSync(`${log}.down`, "");
  await expect(environment.start(environment.tasks[0])).rejects.toThrow(EnvironmentDown);
});

test("a split that is not understood is refused, until tasks.splits says what it stands for", async () => {
  standInForDocker();
  const harbor = scratch();
  task({ "task.toml": '[metadata]\nsplit = "heldout"' }, join(harbor, "validation/a"));
  const splitWith = async (splits) => (await load({ harbor, splits })).tasks[0].split;
  await expect(splitWith()).rejects.toThrow(InputError);
  await expect(splitWith({ other: "test" })).rejects.toThrow(
    /a\/task.toml: metadata.split: "heldout" is not/,
  );
  expect([await splitWith({ heldout: "test" }), await splitWith({ heldout: null })]).toEqual([
    "test",
    "validation",
  ]);
});
