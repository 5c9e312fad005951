import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { parseHTML } from "linkedom";
import { expect, test } from "vitest";
import { InputError } from "../../core/errors.ts";
import { runCampaign } from "../../pipeline/campaign.ts";
import { meanCurve, measurementsOf } from "../../pipeline/compare/scores.ts";
import { writeMetrics } from "../../pipeline/report/metrics.ts";
import { writeReport } from "../../pipeline/report/report.ts";
import { tokensOf } from "../../pipeline/report/tokens.ts";
import { trajectoryOf, turnOf } from "../buffer/samples.ts";
import { coevo, openBuffer, scratch } from "../buffer/setup.ts";
import { campaignOn, colourRows, rambler, scriptedPolicy } from "../support/scripted.ts";
import { episodeWith, HOSTILE, SHOWN, writeCampaign, writeComparison, writeImports } from "./world.ts";

async function reportOf(dirs, options = {}) {
  const out = `${scratch()}/report.html`;
  const result = await writeReport(dirs, { out, ...options });
  const source = readFileSync(out, "utf8");
  const { document } = parseHTML(source);
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const follow = (link) => document.getElementById(link.getAttribute("href").slice(1));
  const tab = (name) => follow(all("nav a").find(({ textContent }) => textContent === name));
  const rows = (label, root) =>
    all(`[aria-label="${label}"] tbody tr`, root).map((row) =>
      [...row.children].map((cell) => cell.textContent),
    );
  return { result, source, document, all, follow, tab, rows };
}

test("a campaign's pages show what it did, and its metrics file has each cycle once", async () => {
  const { config, dir } = campaignOn(colourRows(20), { collect: { tasks: 8, samples: 4 } });
  const cycles = await runCampaign(config, { dir, policy: scriptedPolicy(rambler) });
  const { all, tab, rows, follow } = await reportOf([dir]);
  expect(rows("Cycles").map((row) => row[1])).toEqual(
    cycles.map(({ testSuccess }) => `${(100 * testSuccess).toFixed(1)}%`),
  );
  expect(all(".wide title", tab("Curves")).map((title) => title.textContent)).toEqual(
    expect.arrayContaining(["Shipped constrain-answer in cycle 2", "Served m2 in cycle 2"]),
  );
  const shipped = tab("Lineage").querySelector("details[open]");
  expect(shipped.querySelector(".diff").textContent).toContain("+++ b/processors/constrain-answer.yaml");
  const pair = follow(all("a", shipped).find(({ textContent }) => textContent.startsWith("best pair")));
  expect(all(".pair .badge", pair).map((badge) => badge.textContent)).toEqual(["✗ failed", "✓ solved"]);
  expect(all(".pair .effects", pair).map((list) => list.textContent)).toEqual([
    expect.stringContaining("constrain-answer"),
  ]);
  expect(all(".pair mark", pair), "validation episodes never train").toEqual([]);
  const failure = follow(tab("Failures").querySelector("td a"));
  expect(all(".pair mark", failure)).toHaveLength(1);
  expect(tab("Failures").textContent).toContain("bad-format: the reply did not have the form of an answer");

  const [buffer, path] = [await openBuffer(dir), `${dir}/metrics.jsonl`];
  await writeMetrics(dir, buffer);
  const whole = readFileSync(path, "utf8");
  const lines = whole
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(lines).toMatchObject(cycles);
  expect(lines.map(({ update }) => update?.modelVersion)).toEqual([undefined, undefined, "m2"]);
  expect(lines[1].usage.policy.promptTokens + lines[1].usage.policy.completionTokens).toBe(cycles[1].tokens);
  for (const damaged of [whole, whole.slice(0, -20), `${whole}${whole}`, "other\n"]) {
    writeFileSync(path, damaged);
    await writeMetrics(dir, buffer);
    expect(readFileSync(path, "utf8")).toBe(whole);
  }
});

test("text is never markup, every link leads somewhere, and the grid counts changes", async () => {
  const dir = await writeCampaign(`${scratch()}/=1+1 <b class=pwn>&\u0001`);
  const [svg, csv] = [`${dir}/curve.svg`, `${dir}/curve.csv`];
  const { all, document, tab, follow, source } = await reportOf([dir], { svg, csv });
  expect(all(".pwn, script, img, [onfocus], [style], [src]")).toEqual([]);
  expect(source).not.toContain(dir.slice(0, 20));
  for (const link of all("a[href]")) expect(follow(link)).not.toBeNull();
  expect(all("a:not([href])").map((link) => link.textContent)).toContain('pruned "…');
  expect(all("pre").map((pre) => pre.textContent)).toEqual(
    expect.arrayContaining(
      ["system", "user", "rewritten", "result", "last"].map((word) => `${word} ${SHOWN}`),
    ),
  );
  expect(document.querySelector("meta[http-equiv]").getAttribute("content")).toMatch(/^default-src 'none'/);
  expect(tab("Tasks").querySelector("h2").textContent).toBe("Test tasks: 6 fixes, 1 regression");
  const broken = follow(tab("Tasks").querySelector("td.broke a"));
  expect(all(".pair h2", broken).map((heading) => heading.textContent)).toEqual([
    "Cycle 1, reward 1.00 ✓ solved",
    "Cycle 2, reward 0.00 ✗ failed",
  ]);

  const image = readFileSync(svg, "utf8");
  expect(parseHTML(image).document.querySelectorAll(".pwn, script, img, b")).toHaveLength(0);
  expect(image).not.toContain("\u0001");
  const table = parse(readFileSync(csv), { columns: true });
  expect(table[0].name).toMatch(/^'=1\+1/);
  expect(table.map((row) => [row.policy_tokens, row.success, row.success_low].map(Number))).toEqual(
    meanCurve([await measurementsOf(await openBuffer(dir))]).map(({ tokens, success }) => [
      tokens,
      success.mean,
      success.low,
    ]),
  );
});

test("a comparison opens on its arms, says what is noise, and leads to each campaign", async () => {
  const gains = { "co-evolve": 12, "harness-only": 1, [HOSTILE]: 11, frozen: null };
  const dir = await writeComparison(scratch(), gains, { seeds: 1, cycles: 1 });
  const { all, rows, follow, document } = await reportOf([dir]);
  const first = document.querySelector(".page");
  expect(rows("Final scores", first).map((row) => row[1])).toEqual(["100.0%", "8.3%", "91.7%"]);
  expect(rows("Paired differences", first).map((row) => [row[1], row.at(-1)])).toEqual([
    ["+91.7", "▲ ahead"],
    ["+8.3", "within noise"],
  ]);
  expect(first.querySelector(".tiles").textContent).toContain("pass@725.0%");
  expect(rows("Cost by arm", first).at(-1).at(-1)).toBe("not begun");
  expect(
    all(".run a", first)
      .slice(0, 2)
      .map((link) => follow(link).querySelector("h1").textContent),
  ).toEqual(["co-evolve/seed-0", "harness-only/seed-0"]);
  const across = follow(first.querySelector(".differences a"));
  expect(all(".pair h2", across).map((heading) => heading.textContent)).toEqual([
    "co-evolve/seed-0, cycle 1, reward 1.00 ✓ solved",
    "harness-only/seed-0, cycle 1, reward 0.00 ✗ failed",
  ]);
  expect(rows("Tasks on which arms differ", first).map((row) => [row[1].split(" ")[0], row[2]])).toEqual([
    ["11", "0"],
    ["1", "0"],
  ]);
  expect(all(".pwn")).toEqual([]);
});

test("imports, a lone cycle 0, a cycle under way and an empty buffer all have their pages", async () => {
  const root = scratch();
  const imports = await writeImports(root, [
    trajectoryOf("unscored", { reward: null, turns: [] }),
    trajectoryOf("failed", {
      reward: 0,
      turns: [turnOf({ promptTokens: null, completionIds: null, logprobs: null })],
    }),
  ]);
  const [start, busy] = [
    await writeCampaign(`${root}/start`, { cycles: 0 }),
    await writeCampaign(`${root}/busy`, { cycles: 0 }),
  ];
  await (await openBuffer(busy)).append([episodeWith("x", "new", { cycle: 1, success: false })]);
  await openBuffer(`${root}/empty`);
  const { result, rows, source } = await reportOf([imports, start, busy, `${root}/empty`]);
  expect(rows("Latest scores").map((row) => row.slice(0, 2))).toEqual([
    ["imports", "–"],
    ["start", "0.0%"],
    ["busy", "0.0%"],
    ["empty", "–"],
  ]);
  expect(result).toMatchObject({ pagesLeftOut: 0, trajectories: 2 + 12 + 13, trajectoriesLeftOut: 0 });
  expect(source).not.toMatch(/NaN|undefined|\[object|Infinity/);
  await expect(writeReport([imports], { out: `${root}/r.html`, svg: `${root}/c.svg` })).rejects.toThrow(
    /no curve/,
  );
  expect(existsSync(`${root}/r.html`)).toBe(false);
});

test("the report stays within its size, and says what it left out", async () => {
  const long = "<é".repeat(20_000);
  const episodes = Array.from({ length: 50 }, (_, n) =>
    episodeWith(long, `e${n}`, { taskId: `t${n}`, success: false }),
  );
  const { result, source, document, all, follow } = await reportOf(
    [await writeImports(scratch(), episodes)],
    { maxMb: 1 },
  );
  expect(Buffer.byteLength(source)).toBe(result.bytes);
  expect(result.bytes).toBeGreaterThan(0.8e6);
  expect(result.bytes).toBeLessThanOrEqual(1e6);
  expect(document.querySelector(".page h2").textContent, "imports open on their list").toBe(
    "50 trajectories",
  );
  expect(all(".pair")).toHaveLength(result.trajectories);
  expect(document.querySelector("footer").textContent).toContain(
    `holds ${result.trajectories} of 50 trajectories`,
  );
  expect(all(".cut")[0].textContent).toBe("38,000 characters left out");
  for (const link of all("a[href]")) expect(follow(link)).not.toBeNull();
});

test("the lineage shows a rollback, which has no candidate", async () => {
  const dir = await writeCampaign(scratch(), { text: "plain", cycles: 1 });
  const buffer = await openBuffer(dir);
  await buffer.record("cycles", [
    { cycle: 2, harnessVersion: "h-seed", harnessNote: "rolled back to h-seed" },
  ]);
  const { all, tab } = await reportOf([dir]);
  expect(all(".lineage > li", tab("Lineage")).at(-1).textContent).toMatch(/^Cycle 2 .*h-seed ↩ rollback/);
});

test("a token that a constraint forced is not marked as trained", () => {
  const words = { 4: "red", 5: "dish" };
  const allowed = new Map([
    [4, new Map([[5, null]])],
    [6, null],
  ]);
  const tokenizer = { decode: ([id]) => words[id], compile: () => allowed };
  const turn = turnOf({ text: "reddish", constraint: { choices: [], prefixes: [] } });
  expect(tokensOf(trajectoryOf("a"), turn, tokenizer)).toEqual([
    { text: "red", probability: Math.exp(-0.5), trained: true },
    { text: "dish", probability: Math.exp(-0.25), trained: false },
  ]);
  expect(tokensOf(trajectoryOf("a"), { ...turn, text: "another vocabulary" }, tokenizer)).toBeNull();
});

test("bad input is refused before anything is written", async () => {
  const root = scratch();
  for (const options of [
    { out: `${root}/config.yaml` },
    { csv: root },
    { maxMb: Number.NaN },
    { maxMb: 0.1 },
  ])
    await expect(writeReport([root], options)).rejects.toThrow(/^--(out|csv|max-mb)/);
  await expect(writeReport([])).rejects.toThrow(InputError);
  const { code, stderr } = await coevo(["report", `${root}/absent`, "--out", `${root}/r.html`]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("absent holds no campaign")]);
});
