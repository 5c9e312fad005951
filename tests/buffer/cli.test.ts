import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { printQuery } from "../../pipeline/cli/query-output.ts";
import { renderTable } from "../../pipeline/cli/table.ts";
import { trajectoryOf } from "./samples.ts";
import { coevo, openBuffer, scratch, write } from "./setup.ts";

test("import into an empty folder, query, and prune", async () => {
  const dir = join(scratch(), "new");
  const messages = [{ role: "user", content: "Hi" }];
  const lines = [1, 0].map((reward) => JSON.stringify({ task_id: "a", reward, messages }));
  const file = write(scratch(), "runs.jsonl", lines.join("\n"));
  const imported = await coevo(["import", file, "--dir", dir, "--harness-version", "v1"]);
  expect(imported).toEqual({ code: 0, stdout: expect.stringContaining("Added 2 at cycle 0"), stderr: "" });

  const stdin = "SELECT harness_version, runs, mean_reward FROM version_scores;\n";
  const [json, schema, wrong, aimless, dry] = await Promise.all([
    coevo(["sql", "--dir", dir, "--format", "json"], { stdin }),
    coevo(["sql", "--dir", dir, "--schema"]),
    coevo(["sql", "--dir", dir, "SELECT rewrd FROM trajectories"]),
    coevo(["prune", "--dir", dir]),
    coevo(["prune", "--dir", dir, "--before-cycle", "1", "--dry-run"]),
  ]);
  expect(JSON.parse(json.stdout)).toEqual([{ harness_version: "v1", runs: 2, mean_reward: 0.5 }]);
  expect(schema.stdout).toMatch(/^advantages +advantage +DOUBLE$/m);
  expect([wrong.code, wrong.stdout, wrong.stderr]).toEqual([2, "", expect.stringContaining('"reward"')]);
  expect([aimless.code, dry.stdout]).toEqual([2, "Would delete 2 trajectories.\n"]);
  expect((await coevo(["prune", "--dir", dir, "--where", "reward = 0"])).stdout).toBe(
    "Deleted 1 trajectories.\n",
  );
});

test("results go to files by extension, text stays text, and a failure leaves no file", async () => {
  const [buffer, out] = [await openBuffer(), scratch()];
  await buffer.append([trajectoryOf("a", { prompt: '=cmd|"x",\n\u009b', reward: -1 })]);
  const sql = "SELECT prompt, reward, feedback, '' AS empty, [1, 2] AS list FROM trajectories; -- all";
  const save = async (name: string, query = sql): Promise<string> => {
    await printQuery(buffer, query, { out: join(out, name) });
    return readFileSync(join(out, name), "utf8");
  };
  expect(await save("a.csv")).toBe(
    `prompt,reward,feedback,empty,list\n"'=cmd|""x"",\n\u009b",-1,,"","[1,2]"\n`,
  );
  expect(await save("a.csv", "SELECT id FROM trajectories WHERE false")).toBe("id\n");
  const json = await save("a.json");
  expect(json).not.toContain("\u009b");
  expect(JSON.parse(json)).toEqual(await buffer.query(sql));
  await save("a.parquet");
  const path = join(out, "a.parquet");
  expect(
    await buffer.query("FROM read_parquet($path, hive_partitioning = false)", {
      path: path.replace("[", "[[]"),
    }),
  ).toEqual(JSON.parse(json));

  await expect(
    save("b.json", "SELECT if(range < 500000, 1, error('late')) FROM range(600000)"),
  ).rejects.toThrow("late");
  await expect(printQuery(buffer, sql, { out: join(buffer.dir, "buffer/manifest.json") })).rejects.toThrow(
    "inside the buffer",
  );
  expect(readdirSync(out)).toEqual(["a.csv", "a.json", "a.parquet"]);
});

test("a table aligns, rounds, cuts long text and spells out control characters", () => {
  const rows = [
    { name: "\u001b[2J\n", score: 2 / 3 },
    { name: "x".repeat(30), score: null },
  ];
  expect(renderTable(rows, 12).split("\n")).toEqual([
    "name           score",
    "------------  ------",
    "\\u001b[2J\\n   0.6667",
    "xxxxxxxxxxx…    NULL",
  ]);
});
