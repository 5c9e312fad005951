/**
 * Walks every page of the report and the viewer by keyboard, on folders full of hostile text. It fails on a script
 * that runs, an element that text made, a console error, a request to anywhere else, or a page wider than its window.
 */
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { runFolder } from "../../pipeline/compare/layout.ts";
import { writeReport } from "../../pipeline/report/report.ts";
import { startViewer } from "../../pipeline/report/view.ts";
import {
  addCycle,
  episodeWith,
  HOSTILE,
  SHOWN,
  writeComparison,
  writeImports,
} from "../../tests/report/world.ts";

const shots = process.argv[2];
const root = mkdtempSync(join(tmpdir(), "coevo-pages-"));
const urlOf = (name: string): string => pathToFileURL(join(root, name)).href;
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });

const WIDE = { colorScheme: "light", viewport: { width: 1280, height: 800 } } as const;
/** Without the content security policy, only escaping keeps the text from running. */
const NARROW = { colorScheme: "dark", viewport: { width: 375, height: 700 }, bypassCSP: true } as const;

/** `faults` gives what has gone wrong so far. Requests to anything but `url` are stopped. */
async function open(
  url: string,
  options: BrowserContextOptions,
): Promise<{ page: Page; faults(): Promise<string[]> }> {
  const page = await browser.newPage(options);
  const seen: string[] = [];
  page.on("dialog", (dialog) => {
    seen.push("a script ran");
    void dialog.dismiss();
  });
  page.on("pageerror", (error) => seen.push(`error: ${error.message}`));
  page.on("console", (message) => message.type() === "error" && seen.push(`console: ${message.text()}`));
  await page.route(
    ({ href }) => !href.startsWith(url),
    (route) => {
      seen.push("an outside request");
      return route.abort();
    },
  );
  await page.goto(url);
  async function faults(): Promise<string[]> {
    const made = await page.locator(".pwn, parsererror").count();
    const spill = await page.evaluate("document.documentElement.scrollWidth - innerWidth");
    return [
      ...seen,
      ...(made > 0 ? ["text became markup"] : []),
      ...(Number(spill) > 0 ? [`${spill}px too wide`] : []),
    ];
  }
  return { page, faults };
}

/** Presses Tab until the focus is on such an element, and then Enter. */
async function press(page: Page, selector: string, text = ""): Promise<void> {
  for (let stops = 0; stops < 300; stops++) {
    await page.keyboard.press("Tab");
    const reached = await page.evaluate(
      ([selector, text]) => {
        const focus = document.activeElement as HTMLElement;
        if (!focus.matches(selector) || !focus.textContent?.includes(text)) return null;
        return { href: (focus as HTMLAnchorElement).href, ring: getComputedStyle(focus).outlineStyle };
      },
      [selector, text],
    );
    if (!reached) continue;
    assert.notEqual(reached.ring, "none", `${selector} does not show its focus`);
    await page.keyboard.press("Enter");
    if (reached.href) await page.waitForURL(reached.href);
    return;
  }
  assert.fail(`The keyboard does not reach ${selector} ${text}`);
}

async function walk(name: string, url: string, options: BrowserContextOptions): Promise<void> {
  const { page, faults } = await open(url, options);
  let count = 0;
  async function see(step: string, selector: string): Promise<void> {
    assert.equal(await page.locator("main:visible").count(), 1, `${name}, ${step}: one page shows`);
    assert.ok(await page.locator(`${selector}:visible`).count(), `${name}, ${step}: ${selector} shows`);
    if (shots)
      await page.screenshot({
        path: join(shots, `${name}-${step}-${options.colorScheme}.png`),
        fullPage: true,
      });
    assert.deepEqual(await faults(), [], `${name}, ${step}`);
    count++;
  }
  async function tab(text: string, selector: string): Promise<void> {
    await press(page, "nav a", text);
    await see(text.toLowerCase(), selector);
  }
  if (name === "report") {
    await see("overview", "svg.chart");
    await press(page, "td a", "imports");
    await tab("Trajectories", "td a");
    await press(page, "nav a", "Overview");
    await press(page, "td a", "co-evolve");
  }
  await see("comparison", ".run a");
  await press(page, ".differences a");
  await see("across", ".pair > .card + .card");
  await press(page, "nav a", "Comparison");
  await press(page, "summary", "campaigns");
  await see("picker", ".picker a");
  await press(page, ".picker a", "co-evolve/seed-0");
  await see("curves", "svg.chart");
  await tab("Lineage", ".diff");
  await press(page, "details:not([open]).candidate > summary");
  assert.equal(await page.locator("details.candidate[open]:visible").count(), 2);
  await tab("Tasks", ".map");
  await press(page, "td.broke a");
  await see("pair", ".pair > .card + .card");
  await tab("Failures", "svg.chart");
  await press(page, "td a");
  await press(page, ".turn summary");
  await see("trajectory", ".pair mark");
  assert.ok(
    (await page.locator("pre:visible").allTextContents()).includes(`system ${SHOWN}`),
    "the text is shown as it is",
  );
  await tab("Training", "svg.chart");
  await tab("Cost", "svg.chart");
  await tab("Trajectories", "td a");
  if (name === "viewer") {
    await page.getByLabel("Prompt or feedback has").fill(HOSTILE);
    await press(page, "button");
    await page.getByText("68 trajectories found").waitFor();
    await press(page, ".pager a", "Next");
    await see("filtered", "td a");
  }
  await page.close();
  console.log(`${name}, ${options.colorScheme}, ${options.viewport?.width}px: ${count} pages are sound`);
}

try {
  writeFileSync(join(root, "unescaped.html"), `<link rel="icon" href="data:,"><pre>${HOSTILE}</pre>`);
  const control = await open(urlOf("unescaped.html"), NARROW);
  const caught = await control.faults();
  for (const fault of ["a script ran", "text became markup", "an outside request"])
    assert.ok(caught.includes(fault), `The check misses "${fault}" on a page without escaping.`);

  const compared = await writeComparison(join(root, "<i class=pwn>&'"), { "co-evolve": 3, [HOSTILE]: 1 });
  const imports = await writeImports(root, [episodeWith(HOSTILE, HOSTILE, { success: false })]);
  await writeReport([compared, imports], { out: join(root, "report.html"), svg: join(root, "curves.svg") });
  for (const options of [WIDE, NARROW]) await walk("report", urlOf("report.html"), options);

  const backgrounds = new Set();
  for (const colorScheme of ["light", "dark"] as const) {
    const { page, faults } = await open(urlOf("curves.svg"), { ...WIDE, colorScheme });
    assert.deepEqual(await faults(), []);
    backgrounds.add(await page.evaluate("getComputedStyle(document.querySelector('rect')).fill"));
  }
  assert.equal(backgrounds.size, 2, "the SVG follows the colour scheme");

  const viewer = await startViewer(compared, { port: 0 });
  try {
    for (const options of [WIDE, NARROW]) await walk("viewer", viewer.url, options);
    const { page, faults } = await open(viewer.url, WIDE);
    await page.goto(`${viewer.url}?page=lineage&in=co-evolve/seed-0`);
    await press(page, "details:not([open]).candidate > summary");
    const buffer = await ReplayBuffer.open(runFolder(compared, "co-evolve", 0));
    await addCycle(buffer, 3).finally(() => buffer.close());
    await page.getByText("3 of 6 candidates shipped").waitFor();
    assert.equal(
      await page.locator("details[open] > summary:focus").count(),
      1,
      "an update keeps what was open, and the focus",
    );
    assert.deepEqual(await faults(), []);
    console.log("viewer: an open page shows a new cycle by itself");
  } finally {
    await viewer.close();
  }
} finally {
  await browser.close();
  rmSync(root, { recursive: true, force: true });
}
