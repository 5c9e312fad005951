/**
 * `coevo export --format arrow` beside a pyarrow script that writes the same rows from the buffer's views.
 *
 *   PYTHON=python-with-pyarrow-and-duckdb tsx bench/trainers/export.ts [TRAJECTORIES=100000] [--no-peer]
 *
 * It runs the built CLI. Each trajectory has 3 turns and 300 tokens, and a task has 8 of them.
 */
import { execFileSync } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { randomOf } from "../../core/random.ts";
import type { Trajectory } from "../../core/types.ts";
import { advantagesView, DEFAULT_ADVANTAGES } from "../../grpo/advantages.ts";
import { trajectoryOf, turnOf } from "../../tests/buffer/samples.ts";

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { "no-peer": { type: "boolean" } },
});
const count = Number(positionals[0] ?? 100_000);
const random = randomOf("export");

async function* trajectories(): AsyncGenerator<Trajectory> {
  for (let i = 0; i < count; i++) {
    const ids = new Int32Array(300).map(() => 50_000 * random() ** 3);
    const turns = [100, 200, 300].map((end) =>
      turnOf({
        promptIds: ids.subarray(0, end - 30),
        completionIds: ids.subarray(end - 30, end),
        logprobs: new Float32Array(30).map(() => -random()),
      }),
    );
    yield trajectoryOf(`e${i}`, {
      taskId: `t${i % Math.ceil(count / 8)}`,
      reward: Math.round(4 * random()) / 4,
      turns,
    });
  }
}

/** Runs a program under a wrapper that reports its seconds and peak memory. */
function measure(name: string, command: string[]): number {
  const wrapper =
    "import resource,subprocess,sys;subprocess.run(sys.argv[1:],check=True,stdout=sys.stderr);print(resource.getrusage(-1).ru_maxrss)";
  const start = performance.now();
  const kilobytes = Number(
    execFileSync(python, ["-c", wrapper, ...command], { stdio: ["ignore", "pipe", "inherit"] }),
  );
  const seconds = (performance.now() - start) / 1000;
  console.log(`${name}: ${seconds.toFixed(1)} s, ${Math.round(kilobytes / 1024)} MB`);
  return seconds;
}

const python = process.env.PYTHON ?? "python3";
const dir = await mkdtemp(join(tmpdir(), "coevo-export-"));
try {
  const buffer = await ReplayBuffer.open(dir, { create: true });
  await buffer.appendAll(trajectories());
  await buffer.defineView("advantages", advantagesView({ ...DEFAULT_ADVANTAGES, tokenizer: "vocab" }));
  await buffer.close();
  const [ours, theirs] = [join(dir, "ours.arrow"), join(dir, "theirs.arrow")];
  const cli = join(import.meta.dirname, "../../dist/pipeline/cli/main.js");
  const seconds = measure("coevo", [
    process.execPath,
    cli,
    "export",
    "--dir",
    dir,
    "--format",
    "arrow",
    "--out",
    ours,
  ]);
  if (!values["no-peer"]) {
    const script = join(import.meta.dirname, "pyarrow_export.py");
    console.log(`ratio: ${(measure("pyarrow", [python, script, dir, theirs]) / seconds).toFixed(1)}x`);
    const same =
      "import pyarrow as pa,sys;a,b=(pa.ipc.open_file(p).read_all().combine_chunks() for p in sys.argv[1:]);assert all(a[n]==b[n] for n in b.column_names)";
    execFileSync(python, ["-c", same, ours, theirs], { stdio: "inherit" });
  }
} finally {
  await rm(dir, { recursive: true });
}
