/** Runs each Python block of the docs as its page says to. A block on a page that is not listed here fails. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadTasks, type Model, readHarnessSet, runAgent, TaskSettings } from "../../index.ts";
import { PAGES, ROOT } from "../../tests/docs/pages.ts";

const python = process.argv[2];
const dir = mkdtempSync(join(tmpdir(), "coevo-docs-"));
const script = join(dir, "snippet.py");

/** Replies with the roles and the last text that it was sent. */
const echo: Model = {
  version: "echo",
  tokenizer: null,
  generate: async ({ messages }) => ({
    text: `${messages.map(({ role }) => role)}: ${messages.at(-1)?.content}`,
    finish: "stop",
    promptIds: null,
    completionIds: null,
    logprobs: null,
    promptTokens: null,
    completionTokens: null,
  }),
};

const CHECKS: Record<string, () => unknown> = {
  async "docs/environments.md"() {
    const environment = await loadTasks(TaskSettings.parse({ command: [python, script] }));
    const session = await environment.start(environment.tasks[21]);
    assert.equal((await session.verify("42")).reward, 1);
    await session.close?.();
    await environment.close?.();
  },
  async "docs/own-agent.md"() {
    const harness = await readHarnessSet(join(ROOT, "templates/agent/harness"));
    const { answer } = await runAgent({
      harness,
      model: echo,
      prompt: "Hi.",
      agent: { command: [python, script] },
    });
    assert.equal(answer, "system,user: Hi.");
  },
  "docs/sql.md"() {
    cpSync(join(ROOT, "tests/fixtures/buffer-v1"), join(dir, "campaign"), { recursive: true });
    assert.match(execFileSync(python, [script], { cwd: dir, encoding: "utf8" }), /harness_version.*h1/s);
  },
  // It needs AgentGym's WebShop server, so it is only parsed.
  "docs/paper-benchmarks.md": () => execFileSync(python, ["-m", "py_compile", script]),
};

try {
  for (const { path, blocks } of PAGES) {
    for (const { code, place } of blocks.filter(({ language }) => language === "python")) {
      assert.ok(path in CHECKS, `${place}: nothing runs this block`);
      writeFileSync(script, code);
      await CHECKS[path]();
      console.log(`${place}: ok`);
    }
  }
} finally {
  rmSync(dir, { recursive: true });
}
