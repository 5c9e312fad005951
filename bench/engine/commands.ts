/** Whole commands, as a user starts them. */
import { join } from "node:path";
import { execa } from "execa";
import { inSeconds, ROOT, type Row, timed } from "./measure.ts";

const RUNS = 11;
const DEMO_SECONDS = 300;

/** The commands take turns with the empty process, so that a busy moment slows all alike. */
export async function startRows(dir: string): Promise<Row[]> {
  const cli = join(ROOT, "dist/pipeline/cli/main.js");
  const query = "SELECT cycle, count(*), avg(reward) FROM trajectories GROUP BY ALL";
  const [empty, ...commands] = [
    { args: ["-e", ""], allowance: 0 },
    { args: [cli, "--help"], allowance: 0.15 },
    { args: [cli, "status", "--dir", dir], allowance: 0.4 },
    { args: [cli, "sql", query, "--dir", dir], allowance: 0.4 },
  ].map((command) => ({ ...command, times: [] as number[] }));
  for (let run = 0; run < RUNS; run++) {
    for (const { args, times } of [empty, ...commands])
      times.push((await timed("", () => execa(process.execPath, args))).seconds);
  }
  const median = (times: number[]): number => times.toSorted((a, b) => a - b)[RUNS >> 1];
  return commands.map(({ args, allowance, times }) => {
    const [peer, own] = [median(empty.times), median(times)];
    const met = own - peer <= allowance ? "yes" : "NO";
    const gap = [`+${inSeconds(own - peer)}`, `+${inSeconds(allowance)}`] as const;
    return [`coevo ${args[1]}`, "an empty Node process", inSeconds(peer), inSeconds(own), ...gap, met];
  });
}

export async function demoRow(dir: string): Promise<Row> {
  const { result, seconds } = await timed("demo", () =>
    execa("npm", ["run", "-s", "demo", "--", "--dir", dir, "--json"], { cwd: ROOT, stderr: "inherit" }),
  );
  const cycles: { testSuccess: number }[] = JSON.parse(result.stdout);
  const [first, last] = [cycles[0], cycles[cycles.length - 1]].map(({ testSuccess }) => 100 * testSuccess);
  const work = `the demo: test success from ${first.toFixed(1)}% to ${last.toFixed(1)}%`;
  const met = seconds <= DEMO_SECONDS && last > first ? "yes" : "NO";
  return [work, "", "", inSeconds(seconds), "", `${DEMO_SECONDS} s`, met];
}
